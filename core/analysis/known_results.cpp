#include "core/analysis/known_results.h"

namespace ws {
namespace {

std::vector<TensorData> ingredientsOf(const TensorPair& pair, const TensorPair::Sides& sides) {
    std::vector<TensorData> ingredients;
    const auto add = [&](const TensorPtr& tensor) {
        ingredients.push_back(tensor->data);
        for (const TensorPtr& part : tensor->parts())
            ingredients.push_back(part->data);
    };
    add(pair.tensor);
    std::ranges::for_each(pair.references, add);
    // An untied head has no counterpart, and is measured against the embeddings.
    if (pair.references.empty())
        ingredients.push_back(sides.reference);
    return ingredients;
}

/// Whether the sides are the tensors as they are, whatever their names and the models' settings.
bool isUntransformed(const TensorPair& pair, const TensorPair::Sides& sides) {
    return pair.references.size() == 1 && sides.values.source == pair.tensor->data.source &&
           sides.reference.source == pair.references.front()->data.source;
}

void appendAddress(std::string& key, const void* address) {
    appendNumber(key, reinterpret_cast<uintptr_t>(address));
}

void appendText(std::string& key, std::string_view text) {
    appendNumber(key, text.size());
    key += text;
}

} // namespace

std::string KnownResults::keyOf(const Pairing& pairing, const TensorPair& pair, const TensorPair::Sides& sides) {
    std::string key{static_cast<char>(pair.likeness), static_cast<char>(sides.areDecodable)};
    appendAddress(key, pair.tensor->storedType());
    for (const TensorData& data : ingredientsOf(pair, sides)) {
        appendAddress(key, data.source.get());
        appendAddress(key, data.type);
        appendNumber(key, data.shape.size());
        for (const uint64_t length : data.shape)
            appendNumber(key, length);
    }
    if (isUntransformed(pair, sides))
        return key;
    const auto facts = std::ranges::find(m_facts, pairing.facts);
    appendNumber(key, facts - m_facts.begin());
    if (facts == m_facts.end())
        m_facts.push_back(pairing.facts);
    appendText(key, pair.note.toStdString());
    appendText(key, pair.tensor->name);
    for (const TensorPtr& reference : pair.references)
        appendText(key, reference->name);
    return key;
}

std::vector<PairResult> KnownResults::recall(const Pairing& pairing) {
    const std::scoped_lock lock(m_mutex);
    // Another source may since have got the address of one that is gone.
    std::erase_if(m_entries, [](const auto& entry) {
        return std::ranges::any_of(entry.second.sources, [](const auto& source) { return source.expired(); });
    });
    std::vector<PairResult> results(pairing.pairs.size());
    for (size_t index = 0; index < results.size(); ++index) {
        const TensorPair& pair = pairing.pairs[index];
        if (!pair.sides)
            results[index].likeness = pair.likeness;
        else if (const auto known = m_entries.find(keyOf(pairing, pair, *pair.sides)); known != m_entries.end())
            results[index] = known->second.result;
    }
    return results;
}

void KnownResults::remember(const Pairing& pairing, const TensorPair& pair, const PairResult& result) {
    if (!pair.sides || !result.failure.isEmpty())
        return;
    Entry entry{.result = result};
    for (const TensorData& data : ingredientsOf(pair, *pair.sides))
        entry.sources.emplace_back(data.source);
    const std::scoped_lock lock(m_mutex);
    m_entries.insert_or_assign(keyOf(pairing, pair, *pair.sides), std::move(entry));
}

} // namespace ws
