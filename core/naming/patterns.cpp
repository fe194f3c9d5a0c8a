#include "core/naming/patterns.h"

#include "core/base/glob.h"
#include "core/base/job.h"
#include "core/model/adapter.h"

#include <set>

namespace ws {
namespace {

constexpr std::string_view headName = "output.weight";

bool isGlob(const std::string& pattern) {
    return pattern.find_first_of("*?[") != std::string::npos;
}

} // namespace

bool patternFits(const std::string& pattern, const std::string& name) {
    return isGlob(pattern) ? globFits(pattern, name) : name.contains(pattern);
}

TensorFinder::TensorFinder(const std::vector<TensorPtr>& tensors) : m_tensors(tensors), m_names(indexByName(tensors)) {}

std::vector<size_t> TensorFinder::candidates(const std::string& pattern) const {
    std::vector<size_t> found;
    for (auto [entry, end] = m_names.equal_range(pattern); entry != end; ++entry)
        found.push_back(entry->second);
    // As a piece, the head's name would pick attn_output.weight in its place.
    if (!found.empty() || pattern.empty() || pattern == headName)
        return found;

    for (size_t position = 0; position < m_tensors.size(); ++position) {
        if (patternFits(pattern, m_tensors[position]->name))
            found.push_back(position);
    }
    // An adapter's folded tensor also goes by the names in its file.
    const auto fits = [&](const TensorPtr& stored) { return patternFits(pattern, stored->name); };
    const bool isMiss = found.empty();
    for (size_t position = 0; position < m_tensors.size() && isMiss; ++position) {
        if (const auto& adaptation = m_tensors[position]->adaptation;
            adaptation && std::ranges::any_of(adaptation->stored, fits))
            found.push_back(position);
    }
    return found;
}

std::vector<size_t> TensorFinder::find(const std::string& pattern) const {
    std::vector<size_t> found = candidates(pattern);
    if (found.size() > 1 && !isGlob(pattern) && !m_names.contains(pattern)) {
        QStringList names;
        for (const size_t position : found)
            names << displayText(m_tensors[position]->name);
        fail("\"%1\" is ambiguous: it fits %2. Give a full name, or the glob \"*%1*\" for all of them.", pattern,
             formatList(names, 8));
    }
    return found;
}

std::vector<size_t> TensorFinder::findAll(const std::vector<std::string>& patterns, const QString& modelLabel,
                                          QStringList& errors) const {
    std::set<size_t> positions;
    for (const std::string& pattern : patterns) {
        throwIfJobStopped();
        const auto found = attempt([&] { return find(pattern); });
        if (!found)
            errors << found.error().message();
        else if (found->empty() && pattern == headName && m_names.contains("token_embd.weight"))
            errors << msg("%1 has no output.weight, as its head is tied to the embeddings, token_embd.weight.",
                          modelLabel);
        else if (found->empty())
            errors << msg("\"%1\" matches no tensor in %2.", pattern, modelLabel);
        else
            positions.insert(found->begin(), found->end());
    }
    return {positions.begin(), positions.end()};
}

} // namespace ws
