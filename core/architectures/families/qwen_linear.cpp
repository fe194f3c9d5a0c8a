#include "core/architectures/common.h"

/// The Qwens in which most layers have a linear attention.
namespace ws::families {
namespace {

constexpr std::string_view qwen35Defaults =
    R"({"vocab_size": 248320, "num_hidden_layers": 32, "max_position_embeddings": 32768, )"
    R"("hidden_size": 4096, "intermediate_size": 12288, "num_attention_heads": 16, )"
    R"("num_key_value_heads": 4, "rms_norm_eps": 1e-06, "rope_theta": 10000.0, "head_dim": 256, )"
    R"("partial_rotary_factor": 0.25, "linear_conv_kernel_dim": 4, "linear_key_head_dim": 128, )"
    R"("linear_value_head_dim": 128, "linear_num_key_heads": 16, "linear_num_value_heads": 32, )"
    R"("full_attention_interval": 4})";
constexpr std::string_view qwen35MoeDefaults =
    R"({"vocab_size": 248320, "num_hidden_layers": 40, "max_position_embeddings": 32768, )"
    R"("hidden_size": 2048, "num_attention_heads": 16, "num_key_value_heads": 2, "rms_norm_eps": 1e-06, )"
    R"("rope_theta": 10000.0, "head_dim": 256, "partial_rotary_factor": 0.25, "linear_conv_kernel_dim": 4, )"
    R"("linear_key_head_dim": 128, "linear_value_head_dim": 128, "linear_num_key_heads": 16, )"
    R"("linear_num_value_heads": 32, "full_attention_interval": 4, "num_experts": 256, )"
    R"("num_experts_per_tok": 8, "moe_intermediate_size": 512, "shared_expert_intermediate_size": 512})";

void translateQwen35(Translation& config) {
    const uint64_t interval = std::max<uint64_t>(config.count("full_attention_interval", 4), 1);
    std::vector<bool> isLinear = config.layersOfType("layer_types", "linear_attention", "full_attention",
                                                     [=](uint64_t index) { return (index + 1) % interval != 0; });
    const std::optional<uint64_t> period = periodOf(isLinear);
    isLinear.resize(config.known("block_count"));
    config.setFlags("attention.recurrent_layers", isLinear);
    config.setCount("full_attention_interval", period.value_or(interval));
    config.setCount("ssm.inner_size", config.count("linear_value_head_dim") * config.known("ssm.time_step_rank"));
    config.setCount("rope.dimension_count", partlyRotary(config));
    translateRopeSections(config, {11, 11, 10});
    translateRope(config, partlyRotary(config));
    if (!period)
        config.notices << msg("The full attention layers are not evenly spaced, which only a recent llama.cpp loads.");
    if (config.count("linear_value_head_dim") != config.known("ssm.state_size"))
        fail("llama.cpp needs linear_key_head_dim and linear_value_head_dim to be the same.");
}

bool isLinear(const LayerSettings& model) {
    const bool byInterval = !model.isMtp() && (model.layer + 1) % model.needed("full_attention_interval", 4) != 0;
    return model.count("attention.recurrent_layers", byInterval ? 1 : 0) > 0;
}

uint64_t channels(const LayerSettings& model) {
    return 2 * model.needed("ssm.group_count") * model.needed("ssm.state_size") + model.needed("ssm.inner_size");
}

Rows qwen35Rows() {
    const Place linear = where(isLinear);
    const Place full = where(std::not_fn(isLinear));
    const Size valueHeads = setting("ssm.time_step_rank");
    const Size values = setting("ssm.inner_size");
    const Size kernel = setting("ssm.conv_kernel");
    return headNorms(full) + mtpModules("mtp.fc mtp.pre_fc_norm_embedding mtp.pre_fc_norm_hidden mtp.norm") +
           Rows{
               {layer, "post_attention_norm", "post_attention_layernorm", {width}},
               // Each head's queries are followed by their gate.
               {full, "attn_q", "self_attn.q_proj", {times(fixed(2), queries), width}, Optional},
               {full, "attn_k", "self_attn.k_proj", {keys, width}, Optional},
               {full, "attn_v", "self_attn.v_proj", {keys, width}, Optional},
               {full, "attn_output", "self_attn.o_proj", {width, queries}},
               {linear, "attn_qkv", "linear_attn.in_proj_qkv", {channels, width}},
               {linear, "attn_gate", "linear_attn.in_proj_z", {values, width}},
               {linear, "ssm_alpha", "linear_attn.in_proj_a", {valueHeads, width}},
               {linear, "ssm_beta", "linear_attn.in_proj_b", {valueHeads, width}},
               {linear,
                "ssm_conv1d",
                "linear_attn.conv1d",
                {channels, kernel},
                Never,
                Always,
                {channels, fixed(1), kernel}},
               parameter(linear, "ssm_a", "linear_attn.A_log", {valueHeads}),
               parameter(linear, "ssm_dt.bias", "linear_attn.dt_bias", {valueHeads}),
               {linear, "ssm_norm", "linear_attn.norm", {setting("ssm.state_size")}},
               {linear, "ssm_out", "linear_attn.out_proj", {width, values}},
           };
}

Rows qwen35Experts() {
    return routedExperts() + sharedExperts("mlp.shared_expert", setting("expert_shared_feed_forward_length")) +
           Rows{{expertLayer, "ffn_gate_inp_shexp", "mlp.shared_expert_gate", {fixed(1), width}}};
}

} // namespace

void describeQwenLinear(Descriptions& family) {
    const Step shifted{.kind = Shift,
                       .modules = "*norm ple.norm_* nextn.enorm nextn.hnorm",
                       .amount = 1,
                       .except = "linear_attn.norm"};
    const Step regrouped{.kind = Unreproduced,
                         .modules = "linear_attn.*",
                         .text = "regroups the linear attention",
                         .except = "linear_attn.norm"};
    const Step gatedQueries{FuseGatedQueries, "attn_qkv"};
    const Steps qwen35{shifted,
                       decayRate,
                       gatedQueries,
                       {.kind = TileValueRows, .modules = "linear_attn.*", .except = "ssm_norm ssm_out"},
                       {TileValueColumns, "ssm_out"}};
    const Steps inMlx{
        {.kind = Shift, .modules = "input_layernorm post_attention_layernorm norm *.q_norm *.k_norm", .amount = 1}};
    const std::vector<Setting> dense{{"ssm.conv_kernel", "linear_conv_kernel_dim"},
                                     {"ssm.state_size", "linear_key_head_dim"},
                                     {"ssm.group_count", "linear_num_key_heads"},
                                     {"ssm.time_step_rank", "linear_num_value_heads"}};
    std::vector<Setting> sparse{{"expert_count", "num_experts"},
                                {"expert_used_count", "num_experts_per_tok"},
                                {"expert_feed_forward_length", "moe_intermediate_size"},
                                {"expert_shared_feed_forward_length", "shared_expert_intermediate_size"}};
    sparse.insert(sparse.end(), dense.begin(), dense.end());
    family.architectures = {
        {.identity = {"qwen35"},
         .config = {{{"qwen3_5 qwen3_5_text", qwen35Defaults}},
                    decoderSettings(dense),
                    decoderAssumptions(),
                    translateQwen35},
         .outline = decoderOutline(qwen35Rows(), "ffn_norm"),
         .transforms = qwen35,
         .mlxTransforms = inMlx,
         .constraints = {.scaled =
                             "output attn_q attn_k attn_v attn_output attn_qkv attn_gate ssm_alpha ssm_beta ssm_out",
                         .scaledAfterBias = "ffn_gate ffn_up ffn_down"}},
        {.identity = {"qwen35moe"},
         .config = {{{"qwen3_5_moe qwen3_5_moe_text", qwen35MoeDefaults}},
                    decoderSettings(sparse),
                    decoderAssumptions(),
                    translateQwen35},
         .outline = decoderOutline(qwen35Rows() + qwen35Experts(), "ffn_norm"),
         .transforms = qwen35,
         .mlxTransforms = inMlx,
         .constraints = {.scaled =
                             "output attn_q attn_k attn_v attn_output attn_qkv attn_gate ssm_alpha ssm_beta ssm_out "
                             "ffn_gate_exps ffn_up_exps ffn_down_exps ffn_gate_shexp ffn_up_shexp ffn_down_shexp"}},
        {.identity = {"qwen3next"},
         .transforms = Steps{shifted,
                             ownAttentionNorm,
                             decayRate,
                             gatedQueries,
                             {Unreproduced, "linear_attn.in_proj_qkvz", "regroups the linear attention"}},
         .mlxTransforms = inMlx},
        {.identity = {"clover_moe"}, .transforms = Steps{shifted, ownAttentionNorm, regrouped}},
        {.identity = {"qwen4exp"}, .transforms = Steps{shifted, regrouped}},
    };
}

} // namespace ws::families
