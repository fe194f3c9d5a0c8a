#include "core/edit/keys/known_keys.h"

#include "core/formats/gguf/file_type.h"

#include <array>

namespace ws {
namespace {

using enum KnownKey::Use;

constexpr KeyType text{ValueType::String};
constexpr KeyType texts{ValueType::String, true};
constexpr KeyType count{ValueType::U32};
constexpr KeyType integer{ValueType::I32};
constexpr KeyType real{ValueType::F32};
constexpr KeyType flag{ValueType::Bool};

constexpr KnownKey anyTokenId{"", count};
constexpr KnownKey namedTemplate{"", text};

constexpr auto knownKeys = std::to_array<KnownKey>({
    {keys::architecture, text, Required},
    {"general.name", text},
    {"general.alignment", count},
    {"general.file_type", count},
    {"general.quantization_version", count, Describes},
    {"general.author", text, Describes},
    {"general.basename", text, Describes},
    {"general.description", text, Describes},
    {"general.finetune", text, Describes},
    {"general.languages", texts, Describes},
    {"general.license", text, Describes},
    {"general.organization", text, Describes},
    {"general.quantized_by", text, Describes},
    {"general.size_label", text, Describes},
    {"general.tags", texts, Describes},
    {"general.url", text, Describes},
    {"general.version", text, Describes},
    {"general.sampling.min_p", real, Describes},
    {"general.sampling.penalty_last_n", integer, Describes},
    {"general.sampling.penalty_repeat", real, Describes},
    {"general.sampling.temp", real, Describes},
    {"general.sampling.top_k", integer, Describes},
    {"general.sampling.top_p", real, Describes},

    {".context_length", count, Required},
    {".block_count", count, Sizing},
    {".embedding_length", count, Sizing},
    {".feed_forward_length", count, Sizing, true},
    {".vocab_size", count},
    {".leading_dense_block_count", count, Sizing},
    {".expert_count", count, Sizing},
    {".expert_used_count", count, Required},
    {".expert_shared_count", count, Sizing},
    {".expert_feed_forward_length", count, Sizing},
    {".expert_shared_feed_forward_length", count, Sizing},
    {".expert_gating_func", count},
    {".expert_weights_scale", real},
    {".nextn_predict_layers", count, Sizing},
    {".pooling_type", count},
    {".logit_scale", real},
    {".attn_logit_softcapping", real},
    {".final_logit_softcapping", real},
    {".attention.causal", flag},
    {".attention.head_count", count, Sizing, true},
    {".attention.head_count_kv", count, Sizing, true},
    {".attention.key_length", count, Sizing},
    {".attention.value_length", count, Sizing},
    {".attention.q_lora_rank", count, Sizing},
    {".attention.kv_lora_rank", count, Sizing},
    {".attention.layer_norm_epsilon", real, Required},
    {".attention.layer_norm_rms_epsilon", real, Required},
    {".attention.sliding_window", count},
    {".rope.dimension_count", count, Sizing},
    {".rope.dimension_sections", {ValueType::I32, true}, Required},
    {".rope.freq_base", real},
    {".rope.freq_base_swa", real},
    {".rope.scale_linear", real},
    {".rope.scaling.type", text},
    {".rope.scaling.factor", real},
    {".rope.scaling.attn_factor", real},
    {".rope.scaling.finetuned", flag},
    {".rope.scaling.original_context_length", count},
    {".ssm.conv_kernel", count, Sizing},
    {".ssm.inner_size", count, Sizing},
    {".ssm.state_size", count, Sizing},
    {".ssm.time_step_rank", count, Sizing},
    {".ssm.group_count", count, Sizing},

    {keys::chatTemplate, text},
    {keys::tokenizerModel, text, Required},
    {"tokenizer.ggml.pre", text},
    {keys::tokens, texts, Required},
    {keys::tokenTypes, {ValueType::I32, true}},
    {keys::scores, {ValueType::F32, true}},
    {keys::merges, texts, Required},
    {"tokenizer.ggml.bos_token_id", count},
    {"tokenizer.ggml.eos_token_id", count},
    {"tokenizer.ggml.eot_token_id", count},
    {"tokenizer.ggml.eom_token_id", count},
    {"tokenizer.ggml.unknown_token_id", count},
    {"tokenizer.ggml.padding_token_id", count},
    {"tokenizer.ggml.add_bos_token", flag},
    {"tokenizer.ggml.add_eos_token", flag},
    {"tokenizer.ggml.add_sep_token", flag},
    {"tokenizer.ggml.add_space_prefix", flag},
    {"tokenizer.ggml.remove_extra_whitespaces", flag},
    {"adapter.lora.alpha", real},
});

constexpr auto poolingTypes = std::to_array<Choice>({{0, "none"}, {1, "mean"}, {2, "cls"}, {3, "last"}, {4, "rank"}});
constexpr auto gatingFunctions = std::to_array<Choice>({{1, "softmax"}, {2, "sigmoid"}, {3, "softmax_weight"}});
constexpr auto tokenTypes = std::to_array<Choice>(
    {{0, "undefined"}, {1, "normal"}, {2, "unknown"}, {3, "control"}, {4, "user_defined"}, {5, "unused"}, {6, "byte"}});

std::vector<Choice> fileTypeChoices() {
    std::vector<Choice> choices;
    for (const gguf::FileType& type : gguf::allFileTypes())
        choices.push_back({type.id, type.name});
    return choices;
}

} // namespace

const KnownKey* knownKey(std::string_view key) {
    const auto* found = std::ranges::find_if(knownKeys, [key](const KnownKey& known) {
        return known.name.starts_with('.') ? key.ends_with(known.name) : key == known.name;
    });
    if (found != knownKeys.end())
        return found;
    if (key.starts_with("tokenizer.chat_template."))
        return &namedTemplate;
    return holdsTokenId(key) ? &anyTokenId : nullptr;
}

QStringList absentKnownKeys(const Metadata& metadata) {
    const std::string architecture(metadata.string(keys::architecture));
    QStringList names;
    for (const KnownKey& known : knownKeys) {
        const std::string key = (known.name.starts_with('.') ? architecture : "") + std::string(known.name);
        if (!key.starts_with('.') && !metadata.find(key))
            names << displayText(key);
    }
    names.sort();
    return names;
}

std::span<const Choice> choicesOf(std::string_view key) {
    static const std::vector<Choice> fileTypes = fileTypeChoices();
    using Enumeration = std::pair<std::string_view, std::span<const Choice>>;
    for (const auto& [ending, choices] : {Enumeration{"general.file_type", fileTypes},
                                          {keys::tokenTypes, tokenTypes},
                                          {".pooling_type", poolingTypes},
                                          {".expert_gating_func", gatingFunctions}}) {
        if (key.ends_with(ending))
            return choices;
    }
    return {};
}

std::string_view choiceName(std::string_view key, std::optional<uint64_t> number) {
    for (const Choice& choice : choicesOf(key)) {
        if (choice.number == number)
            return choice.name;
    }
    return {};
}

} // namespace ws
