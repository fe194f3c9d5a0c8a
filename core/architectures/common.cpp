#include "core/architectures/common.h"

#include "core/base/checked.h"

namespace ws::families {
namespace {

template <typename Row, typename Name>
std::vector<Row> overlaid(std::vector<Row> rows, const std::vector<Row>& others, std::string_view without, Name name) {
    std::erase_if(rows, [&](const Row& row) {
        return hasWord(without, row.*name) || std::ranges::count(others, row.*name, name) > 0;
    });
    rows.insert(rows.end(), others.begin(), others.end());
    return rows;
}

} // namespace

uint64_t vocabulary(const LayerSettings& model) {
    return model.tokens();
}

uint64_t width(const LayerSettings& model) {
    return model.needed("embedding_length");
}

uint64_t heads(const LayerSettings& model) {
    return model.needed("attention.head_count");
}

uint64_t head(const LayerSettings& model) {
    const uint64_t ofWindow = model.count("attention.key_length_swa");
    if (ofWindow > 0 && model.count("attention.sliding_window_pattern") > 0)
        return ofWindow;
    const uint64_t whole = width(model);
    return model.needed("attention.key_length", whole / heads(model));
}

uint64_t queries(const LayerSettings& model) {
    return heads(model) * head(model);
}

uint64_t keys(const LayerSettings& model) {
    return model.needed("attention.head_count_kv", heads(model)) * head(model);
}

uint64_t queriesKeysValues(const LayerSettings& model) {
    return queries(model) + 2 * keys(model);
}

uint64_t frequencies(const LayerSettings& model) {
    return model.needed("rope.dimension_count", head(model)) / 2;
}

uint64_t feedForward(const LayerSettings& model) {
    return model.needed("feed_forward_length");
}

uint64_t experts(const LayerSettings& model) {
    return model.needed("expert_count");
}

uint64_t expertFeedForward(const LayerSettings& model) {
    return model.needed("expert_feed_forward_length", model.count("feed_forward_length"));
}

Size setting(std::string_view key) {
    return [key](const LayerSettings& model) { return model.needed(key); };
}

Size fixed(uint64_t size) {
    return [size](const LayerSettings&) { return size; };
}

Size times(const Size& a, const Size& b) {
    return [a, b](const LayerSettings& model) { return checkedMultiply(a(model), b(model)); };
}

Condition isSet(std::string_view key) {
    return [key](const LayerSettings& model) { return model.count(key) > 0; };
}

bool isSparse(const LayerSettings& model) {
    return model.count("expert_count") > 0 && model.layer >= model.count("leading_dense_block_count");
}

Place where(const Condition& condition, const Place& place, OutlineRow::Presence otherwise) {
    return {place.kind, [=, before = place.presence](const LayerSettings& model) {
                return std::min(before ? before(model) : Always, condition(model) ? Always : otherwise);
            }};
}

OutlineRow parameter(const Place& place, std::string gguf, std::string huggingFace, std::vector<Size> shape) {
    return {.place = place,
            .gguf = std::move(gguf),
            .huggingFace = std::move(huggingFace),
            .shape = std::move(shape),
            .isParameter = true};
}

Rows operator+(Rows rows, const Rows& more) {
    rows.insert(rows.end(), more.begin(), more.end());
    return rows;
}

Rows headNorms(const Place& place) {
    return {{place, "attn_q_norm", "self_attn.q_norm", {head}}, {place, "attn_k_norm", "self_attn.k_norm", {head}}};
}

Rows routedExperts() {
    return {
        {expertLayer, "ffn_gate_inp", "mlp.gate", {experts, width}},
        {expertLayer, "ffn_gate_exps", "mlp.experts.#.gate_proj", {experts, expertFeedForward, width}},
        {expertLayer, "ffn_up_exps", "mlp.experts.#.up_proj", {experts, expertFeedForward, width}},
        {expertLayer, "ffn_down_exps", "mlp.experts.#.down_proj", {experts, width, expertFeedForward}},
    };
}

Rows sharedExperts(const std::string& module, const Size& length) {
    const Place place = where([length](const LayerSettings& model) { return length(model) > 0; }, expertLayer);
    return {
        {place, "ffn_gate_shexp", module + ".gate_proj", {length, width}},
        {place, "ffn_up_shexp", module + ".up_proj", {length, width}},
        {place, "ffn_down_shexp", module + ".down_proj", {width, length}},
    };
}

Rows mtpModules(std::string_view saved) {
    const std::vector<std::string_view> names = split(saved, ' ');
    return {
        {mtpLayer, "nextn.eh_proj", std::string(names[0]), {width, times(fixed(2), width)}},
        {mtpLayer, "nextn.enorm", std::string(names[1]), {width}},
        {mtpLayer, "nextn.hnorm", std::string(names[2]), {width}},
        {mtpLayer, "nextn.shared_head_norm", std::string(names[3]), {width}, Never, Optional},
        {mtpLayer, "nextn.embed_tokens", "embed_tokens", {vocabulary, width}, Never, Optional},
        {mtpLayer, "nextn.shared_head_head", "shared_head.head", {vocabulary, width}, Never, Optional},
    };
}

std::vector<Setting> decoderSettings(const std::vector<Setting>& others, std::string_view without) {
    const std::vector<Setting> settings{
        {"vocab_size", "vocab_size"},
        {"block_count", "num_hidden_layers"},
        {"context_length", "max_position_embeddings"},
        {"embedding_length", "hidden_size"},
        {"feed_forward_length", "intermediate_size"},
        {"attention.head_count", "num_attention_heads"},
        {"attention.head_count_kv", "num_key_value_heads"},
        {"attention.key_length", "head_dim"},
        {"attention.value_length", "head_dim"},
        {"attention.layer_norm_rms_epsilon", "rms_norm_eps", Real},
        {"rope.freq_base", "rope_scaling.rope_theta rope_parameters.rope_theta rope_theta", Real},
    };
    return overlaid(settings, others, without, &Setting::key);
}

std::vector<Assumption> decoderAssumptions(std::vector<Assumption> others) {
    others.insert(others.end(), {{"hidden_act", "silu swish"}, {"is_causal", "true"}});
    return others;
}

void translateDecoder(Translation& config) {
    config.setCount("attention.key_length", config.headSize());
    config.setCount("attention.value_length", config.headSize());
    config.assume({ropeFields("partial_rotary_factor") + " partial_rotary_factor", "1"});
    translateRope(config, config.headSize());
}

void requireUsualHeads(const Translation& config) {
    if (config.headSize() * config.known("attention.head_count") != config.known("embedding_length"))
        fail("llama.cpp loads this architecture only if its heads fill the hidden size, and %1 heads of %2 are not %3.",
             config.known("attention.head_count"), config.headSize(), config.known("embedding_length"));
}

void noteIgnoredWindow(Translation& config) {
    if (const uint64_t window = config.count("sliding_window", 0);
        window > 0 && window < config.known("context_length"))
        config.notices << msg("llama.cpp does not apply this model’s sliding window, so it predicts differently after "
                              "%1 tokens.",
                              window);
}

Outline decoderOutline(const Rows& others, std::string_view without) {
    const Rows modules{
        {outside, "token_embd", "model.embed_tokens", {vocabulary, width}},
        {outside, "output_norm", "model.norm", {width}},
        {outside, "output", "lm_head", {vocabulary, width}, Never, Optional},
        {layer, "attn_norm", "input_layernorm", {width}},
        {layer, "attn_q", "self_attn.q_proj", {queries, width}, Optional},
        {layer, "attn_k", "self_attn.k_proj", {keys, width}, Optional},
        {layer, "attn_v", "self_attn.v_proj", {keys, width}, Optional},
        {layer, "attn_output", "self_attn.o_proj", {width, queries}},
        {layer, "ffn_norm", "post_attention_layernorm", {width}},
        {denseLayer, "ffn_gate", "mlp.gate_proj", {feedForward, width}},
        {denseLayer, "ffn_up", "mlp.up_proj", {feedForward, width}},
        {denseLayer, "ffn_down", "mlp.down_proj", {width, feedForward}},
    };
    return {"model.layers.", overlaid(modules, others, without, &OutlineRow::gguf)};
}

} // namespace ws::families
