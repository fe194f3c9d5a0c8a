#include "core/edit/keys/key_risks.h"

#include "core/architectures/constraints.h"
#include "core/edit/keys/config_risks.h"
#include "core/edit/keys/known_keys.h"
#include "core/edit/keys/template_faults.h"
#include "core/edit/keys/vocabulary_risks.h"

#include <array>
#include <cmath>

namespace ws {
namespace {

using enum KnownKey::Use;

/// A known key that an edit added, changed or removed.
struct KeyChange {
    const Model& model; ///< after the edit
    std::string_view key;
    const KnownKey& known;
    const Value* old;
    const Value* value;
};

uint64_t layerCount(const Model& model) {
    std::set<std::string_view> layers;
    for (const TensorPtr& tensor : model.tensors) {
        if (tensor->name.starts_with("blk."))
            layers.insert(split(tensor->name, '.')[1]);
    }
    return layers.size();
}

uint64_t rowLengthOf(const Model& model, std::string_view name) {
    const TensorPtr tensor = model.find(name);
    return tensor ? rowLength(tensor->data.shape) : 0;
}

uint64_t rowsOf(const Model& model, std::string_view name) {
    const TensorPtr tensor = model.find(name);
    return tensor && tensor->data.shape.size() == 2 ? tensor->data.shape.front() : 0;
}

/// What the tensors say that a count is, or 0 where they do not say.
uint64_t measured(const KeyChange& change) {
    using Measure = std::pair<std::string_view, uint64_t (*)(const Model&)>;
    static constexpr std::array<Measure, 4> measures{{
        {".vocab_size", [](const Model& model) { return rowsOf(model, "token_embd.weight"); }},
        {".block_count", layerCount},
        {".embedding_length", [](const Model& model) { return rowLengthOf(model, "token_embd.weight"); }},
        {".feed_forward_length", [](const Model& model) { return rowLengthOf(model, "blk.0.ffn_down.weight"); }},
    }};
    const auto* found = std::ranges::find(measures, change.known.name, &Measure::first);
    const bool isOfTextModel = change.key.substr(change.key.find('.')) == change.known.name;
    return found != measures.end() && isOfTextModel ? found->second(change.model) : 0;
}

QString removalRisk(const KeyChange& change) {
    if (change.known.use == Required)
        return msg("llama.cpp does not load this model without %1.", change.key);
    if (change.known.use == Sizing)
        return msg("%1 says how large the tensors are. llama.cpp refuses the model without it, unless its default "
                   "happens to fit.",
                   change.key);
    return {};
}

QString typeRisk(const KeyChange& change) {
    const KeyType type = KeyType::of(*change.value);
    const bool isPerLayer = type.isArray && (type.item == ValueType::I32 || type.item == ValueType::U32);
    if (change.known.use == Describes || type == change.known.type || (change.known.mayBePerLayer && isPerLayer))
        return {};
    return msg("llama.cpp reads %1 as %2, and refuses or misreads it as %3.", change.key, change.known.type.name(),
               type.name());
}

QString shapeRisk(const KeyChange& change) {
    const Value& value = *change.value;
    if (change.known.use != Sizing || (change.old && spellValue(*change.old) == spellValue(value)))
        return {};
    if (const uint64_t actual = value.isArray ? 0 : measured(change); actual > 0)
        return value.count() == actual ? QString()
                                       : msg("%1 is %2, but by the tensors it is %3. llama.cpp refuses that.",
                                             change.key, value.preview(40), std::to_string(actual));
    return msg("%1 says how large the tensors are. Unless they fit %2, llama.cpp refuses the model or computes "
               "nonsense.",
               change.key, value.preview(40));
}

QString nameRisk(const KeyChange& change) {
    const std::string_view name = change.value->string();
    if (change.key == keys::architecture && change.old)
        return msg("The architecture changes from %1 to %2. llama.cpp then looks for that architecture's keys and "
                   "tensors, and refuses the model without them.",
                   change.old->preview(40), name);
    if (change.key == keys::tokenizerModel && change.old)
        return msg("The kind of tokenizer changes from %1 to %2. llama.cpp refuses one that it does not know, or that "
                   "the tokens do not fit.",
                   change.old->preview(40), name);
    // Each release knows more of these, so only the usual ones pass unasked.
    constexpr std::string_view usualSplitters =
        "default llama3 llama-v3 llama-bpe gpt-2 gpt-4o qwen2 smollm tekken falcon starcoder command-r deepseek-llm "
        "deepseek-coder deepseek-v3 deepseek-r1-qwen";
    if (change.key == "tokenizer.ggml.pre" && change.model.metadata().find(keys::merges) &&
        !hasWord(usualSplitters, name))
        return msg("llama.cpp refuses a tokenizer.ggml.pre that it does not know, and \"%1\" is not a usual one.",
                   name);
    if (change.known.name == ".rope.scaling.type" && !hasWord("none linear yarn longrope", name))
        return msg("%1 is \"%2\". llama.cpp aborts unless it is none, linear, yarn or longrope.", change.key, name);
    return {};
}

QString countRisk(const KeyChange& change) {
    const uint64_t count = change.value->count().value_or(0);
    if (change.known.name == ".context_length" && count == 0)
        return msg("%1 is 0, which leaves llama.cpp no room for a prompt.", change.key);
    if (const TensorPtr positions =
            change.known.name == ".context_length" ? change.model.find("position_embd.weight") : nullptr;
        positions && positions->data.shape.size() == 2 && positions->data.shape.front() != count)
        return msg("%1 is %2, but position_embd.weight has %3 rows. llama.cpp refuses that.", change.key, count,
                   positions->data.shape.front());
    if (change.known.name != ".expert_used_count")
        return {};
    const Metadata& metadata = change.model.metadata();
    const uint64_t experts =
        metadata.count(std::string(metadata.string(keys::architecture)) + ".expert_count").value_or(0);
    if (count > experts || (count == 0 && experts > 0))
        return msg("%1 is %2, and the model has %3 experts. llama.cpp aborts on that.", change.key, count, experts);
    return {};
}

QString floatRisk(const KeyChange& change) {
    if (change.value->isArray || change.value->itemType != ValueType::F32)
        return {};
    const auto number = load<float>(change.value->bytes.data());
    const bool isImpossible = !std::isfinite(number) || (change.key.ends_with("_epsilon") && number < 0) ||
                              (change.key.contains(".rope.freq_base") && number <= 0);
    return isImpossible ? msg("%1 is %2, with which llama.cpp aborts or computes nonsense.", change.key,
                              change.value->preview(40))
                        : QString();
}

QString templateRisk(const KeyChange& change) {
    const QString fault = change.key.starts_with(keys::chatTemplate) ? templateFault(change.value->string()) : "";
    return fault.isEmpty() ? fault : msg("llama.cpp can abort on %1, which is not valid Jinja. %2", change.key, fault);
}

/// The first thing that is wrong with one key.
QString riskOf(const Model& before, const Model& after, std::string_view key) {
    const KnownKey* known = knownKey(key);
    const std::string prefix = std::string(after.metadata().string(keys::architecture)) + '.';
    if (!known || (known->name.starts_with('.') && !key.starts_with(prefix)))
        return {};
    const KeyChange change{after, key, *known, before.metadata().find(key), after.metadata().find(key)};
    if (isSameValue(change.old, change.value))
        return {};
    if (!change.value)
        return removalRisk(change);
    for (const auto rule : {typeRisk, shapeRisk, nameRisk, countRisk, floatRisk, templateRisk}) {
        if (QString risk = rule(change); !risk.isEmpty())
            return risk;
    }
    return {};
}

QStringList ggufRisks(const Model& before, const Model& after) {
    QStringList risks;
    for (const Model* model : {&after, &before}) {
        for (const Metadata::Entry& entry : model->metadata().entries)
            risks << riskOf(before, after, entry.key);
    }
    risks.removeDuplicates();
    risks.removeAll(QString());
    return risks + vocabularyRisks(before, after);
}

bool lacksUsualFormat(const Shard& shard) {
    return !shard.metadata.entries.empty() && !hasWord("pt tf flax mlx", shard.metadata.string("format"));
}

} // namespace

QStringList keyRisks(const Model& before, const Model& after) {
    if (after.format == Format::Gguf)
        return isForLlamaCpp(before) || isForLlamaCpp(after) ? ggufRisks(before, after) : QStringList();
    QStringList risks = configRisks(before, after);
    if (after.format == Format::Safetensors && std::ranges::any_of(after.shards, lacksUsualFormat) &&
        std::ranges::none_of(before.shards, lacksUsualFormat))
        risks << msg("transformers 4 refuses safetensors metadata unless its format is pt, tf, flax or mlx.");
    return risks;
}

} // namespace ws
