#include "core/architectures/common.h"

#include "core/base/text.h"

namespace ws::families {
namespace {

template <typename Row>
std::vector<Row> overlaid(std::vector<Row> rows, const std::vector<Row>& others, std::string_view Row::* name) {
    std::erase_if(rows, [&](const Row& row) { return std::ranges::count(others, row.*name, name) > 0; });
    rows.insert(rows.end(), others.begin(), others.end());
    return rows;
}

} // namespace

std::vector<Setting> decoderSettings(const std::vector<Setting>& others) {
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
        {"attention.layer_norm_rms_epsilon", "rms_norm_eps"},
        {"rope.freq_base", "rope_parameters.rope_theta rope_theta"},
    };
    return overlaid(settings, others, &Setting::key);
}

Outline decoderOutline(const std::vector<OutlineRow>& others, std::string_view without) {
    std::vector<OutlineRow> modules{
        {Outside, "token_embd", "model.embed_tokens", {Vocabulary, Width}},
        {Outside, "output_norm", "model.norm", {Width}},
        {Outside, "output", "lm_head", {Vocabulary, Width}, Never, Optional},
        {Layer, "attn_norm", "input_layernorm", {Width}},
        {Layer, "attn_q", "self_attn.q_proj", {Queries, Width}, Optional},
        {Layer, "attn_k", "self_attn.k_proj", {Keys, Width}, Optional},
        {Layer, "attn_v", "self_attn.v_proj", {Keys, Width}, Optional},
        {Layer, "attn_output", "self_attn.o_proj", {Width, Queries}},
        {Layer, "ffn_norm", "post_attention_layernorm", {Width}},
        {DenseLayer, "ffn_gate", "mlp.gate_proj", {FeedForward, Width}},
        {DenseLayer, "ffn_up", "mlp.up_proj", {FeedForward, Width}},
        {DenseLayer, "ffn_down", "mlp.down_proj", {Width, FeedForward}},
    };
    std::erase_if(modules, [without](const OutlineRow& module) { return hasWord(without, module.gguf); });
    return {"model.layers.", overlaid(modules, others, &OutlineRow::gguf)};
}

} // namespace ws::families
