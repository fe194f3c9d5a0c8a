#include "core/analysis/file_label.h"

namespace ws {

LabelledWeights LabelledWeights::of(const Model& model, const std::vector<Identity>& identities) {
    LabelledWeights weights;
    for (size_t position = 0; position < identities.size(); ++position)
        weights.add(model.tensors[position]->data, identities[position].family);
    return weights;
}

bool LabelledWeights::add(const TensorData& data, Family family) {
    if (data.shape.size() < 2 || data.elements() == 0 || family == Family::Embeddings || family == Family::LmHead ||
        family == Family::Router)
        return false;
    m_counts[data.type] += static_cast<double>(data.elements());
    m_total += static_cast<double>(data.elements());
    return true;
}

double LabelledWeights::shareOf(const gguf::FileType& label) const {
    double labelled = 0;
    for (const auto& [type, count] : m_counts)
        labelled += hasWord(label.mainTypes, type->name) ? count : 0;
    return m_counts.empty() ? 1 : labelled / m_total;
}

double LabelledWeights::shareOf(Type type) const {
    return m_counts.contains(type) ? m_counts.at(type) / m_total : 0;
}

Type LabelledWeights::commonest() const {
    const auto most = std::ranges::max_element(m_counts, {}, [](const auto& entry) { return entry.second; });
    return most == m_counts.end() ? nullptr : most->first;
}

} // namespace ws
