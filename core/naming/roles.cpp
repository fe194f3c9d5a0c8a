#include "core/naming/roles.h"

#include <array>

namespace ws::roles {
namespace {

struct TowerWords {
    Tower tower;
    std::string_view words;
};

// Projectors come first, since some lie inside a tower.
constexpr std::array<TowerWords, 4> towerWords{{
    {Tower::Projector,
     "multi_modal_projector mm_projector image_newline embed_vision embed_audio merger deepstack_merger_list "
     "vision_adapter mlp1 img_projection img_projection_up img_projection_down audio_projection up_proj_for_speech "
     "down_proj_for_speech up_proj_for_vision_speech down_proj_for_vision_speech patch_merger pre_mm_projector_norm "
     "vision_language_adapter connector resampler"},
    {Tower::Vision, "vision_tower vision_model vision_encoder visual vpm image_embed img_processor"},
    {Tower::Audio, "audio_tower audio_embed apm talker token2wav"},
    {Tower::Mtp, "nextn eh_proj enorm hnorm shared_head"},
}};

constexpr std::array<TowerWords, 3> ggufTowerPrefixes{
    {{Tower::Projector, "mm adapter"}, {Tower::Vision, "v"}, {Tower::Audio, "a"}}};

constexpr std::string_view wrappers =
    "model language_model text_model transformer base_model module _orig_mod thinker backbone gpt_neox decoder "
    "embeddings embedding vision_tower vision_model vision_encoder visual vpm audio_tower multi_modal_projector v a mm";

struct Synonyms {
    std::string_view role;
    std::string_view huggingFace;
    std::string_view meta; ///< Meta's and Mistral's own checkpoints, whose rows are in GGUF's order
};

/// Outside the layers; these names mean the same under any prefix.
constexpr auto outerAnywhere = std::to_array<Synonyms>({
    {"output", "lm_head output_layer embed_out"},
    {"token_embd", "embed_tokens wte word_embeddings embed_in tok_embeddings"},
    {"output_norm", "ln_f final_layernorm norm_f"},
    {"position_embd", "wpe"},
});

/// Outside the layers, with only wrappers in front.
constexpr auto outer = std::to_array<Synonyms>({
    {"output_norm", "norm final_layer_norm"},
    {"token_embd", "shared embeddings"},
    {"position_embd", "position_embeddings embed_positions"},
});

constexpr auto textLayer = std::to_array<Synonyms>({
    {"attn_q", "self_attn.q_proj mixer.q_proj", "attention.wq"},
    {"attn_k", "self_attn.k_proj mixer.k_proj", "attention.wk"},
    {"attn_v", "self_attn.v_proj mixer.v_proj", "attention.wv"},
    {"attn_qkv", "self_attn.qkv_proj self_attn.W_pack attn.c_attn attention.wqkv attention.query_key_value "
                 "self_attention.query_key_value"},
    {"attn_output",
     "self_attn.o_proj self_attn.out_proj self_attn.dense self_attention.dense attention.dense attn.c_proj "
     "mixer.o_proj",
     "attention.wo"},
    {"attn_q_norm", "self_attn.q_norm self_attn.q_layernorm self_attn.query_layernorm"},
    {"attn_k_norm", "self_attn.k_norm self_attn.k_layernorm self_attn.key_layernorm"},
    {"attn_q_a", "self_attn.q_a_proj"},
    {"attn_q_b", "self_attn.q_b_proj"},
    {"attn_q_a_norm", "self_attn.q_a_layernorm"},
    {"attn_kv_a_mqa", "self_attn.kv_a_proj_with_mqa"},
    {"attn_kv_a_norm", "self_attn.kv_a_layernorm"},
    {"attn_kv_b", "self_attn.kv_b_proj"},
    {"attn_gate", "self_attn.gate_proj"},
    {"indexer.attn_q_b", "self_attn.indexer.wq_b"},
    {"indexer.attn_k", "self_attn.indexer.wk"},
    {"indexer.k_norm", "self_attn.indexer.k_norm"},
    {"indexer.proj", "self_attn.indexer.weights_proj"},
    {"attn_sinks", "self_attn.sinks"},
    {"attn_norm", "input_layernorm ln_1 pre_mixer_norm norm operator_norm attention_layernorm", "attention_norm"},
    {"post_attention_norm", "post_self_attn_layernorm post_mixer_norm"},
    {"ffn_norm",
     "post_attention_layernorm pre_feedforward_layernorm ln_2 pre_mlp_norm pre_ff_layernorm "
     "pre_mlp_layernorm feedforward_layernorm",
     "ffn_norm"},
    {"post_ffw_norm", "post_feedforward_layernorm post_mlp_layernorm post_mlp_norm"},
    {"ffn_gate", "mlp.gate_proj feed_forward.gate_proj", "feed_forward.w1"},
    {"ffn_up", "mlp.up_proj mlp.gate_up_proj mlp.c_fc mlp.fc1 mlp.dense_h_to_4h feed_forward.up_proj",
     "feed_forward.w3"},
    {"ffn_down", "mlp.down_proj mlp.c_proj mlp.fc2 mlp.dense_4h_to_h feed_forward.down_proj", "feed_forward.w2"},
    {"ffn_gate_inp", "mlp.gate block_sparse_moe.gate mlp.router feed_forward.router router.proj "
                     "block_sparse_moe.router.layer mlp.gate.wg mlp.router.gate feed_forward.gate mixer.gate moe.gate "
                     "ffn.gate"},
    {"ffn_gate_inp_shexp", "mlp.shared_expert_gate"},
    {"exp_probs_b", "mlp.gate.e_score_correction mixer.gate.e_score_correction block_sparse_moe.e_score_correction "
                    "mlp.expert mlp.gate.expert feed_forward.expert"},
    {"ffn_gate_shexp", "mlp.shared_expert.gate_proj mlp.shared_experts.gate_proj feed_forward.shared_expert.gate_proj"},
    {"ffn_up_shexp", "mlp.shared_expert.up_proj mlp.shared_experts.up_proj feed_forward.shared_expert.up_proj"},
    {"ffn_down_shexp", "mlp.shared_expert.down_proj mlp.shared_experts.down_proj feed_forward.shared_expert.down_proj"},
    {"ffn_gate_up_exps", "block_sparse_moe.input_linear"},
    {"ffn_down_exps", "block_sparse_moe.output_linear"},
    {"ssm_a", "mixer.A_log mamba.A_log linear_attn.A_log self_attn.A_log"},
    {"ssm_conv1d", "mixer.conv1d mamba.conv1d linear_attn.conv1d"},
    {"ssm_in", "mixer.in_proj mamba.in_proj"},
    {"ssm_x", "mixer.x_proj mamba.x_proj"},
    {"ssm_dt", "mixer.dt_proj mamba.dt_proj mixer.dt mamba.dt linear_attn.dt"},
    {"ssm_d", "mixer.D mamba.D"},
    {"ssm_norm", "mixer.norm mamba.norm linear_attn.norm"},
    {"ssm_out", "mixer.out_proj mamba.out_proj linear_attn.out_proj"},
    {"ssm_dt_norm", "mamba.dt_layernorm"},
    {"ssm_b_norm", "mamba.b_layernorm"},
    {"ssm_c_norm", "mamba.c_layernorm"},
    {"shortconv.conv", "conv.conv"},
    {"shortconv.in_proj", "conv.in_proj"},
    {"shortconv.out_proj", "conv.out_proj"},
    {"nextn.eh_proj", "eh_proj"},
    {"nextn.enorm", "enorm"},
    {"nextn.hnorm", "hnorm"},
    {"nextn.embed_tokens", "embed_tokens"},
    {"nextn.shared_head_head", "shared_head.head"},
    {"nextn.shared_head_norm", "shared_head.norm"},
});

/// After `experts.`, with or without an expert's number between.
constexpr auto experts = std::to_array<Synonyms>({
    {"ffn_gate_exps", "gate_proj w1"},
    {"ffn_up_exps", "up_proj w3"},
    {"ffn_down_exps", "down_proj w2"},
    {"ffn_gate_up_exps", "gate_up_proj"},
});

constexpr auto towerLayer = std::to_array<Synonyms>({
    {"attn_q", "self_attn.q_proj attention.q_proj attn.q_proj", "attention.wq"},
    {"attn_k", "self_attn.k_proj attention.k_proj attn.k_proj", "attention.wk"},
    {"attn_v", "self_attn.v_proj attention.v_proj attn.v_proj", "attention.wv"},
    {"attn_qkv", "attn.qkv"},
    {"attn_out", "self_attn.out_proj self_attn.o_proj attention.o_proj attn.proj", "attention.wo"},
    {"ln1", "layer_norm1 norm1 attention_norm self_attn_layer_norm"},
    {"ln2", "layer_norm2 norm2 ffn_norm final_layer_norm"},
    {"ffn_gate", "mlp.gate_proj feed_forward.gate_proj", "feed_forward.w1"},
    {"ffn_up", "mlp.fc1 mlp.linear_fc1 mlp.up_proj feed_forward.up_proj fc1", "feed_forward.w3"},
    {"ffn_down", "mlp.fc2 mlp.linear_fc2 mlp.down_proj feed_forward.down_proj fc2", "feed_forward.w2"},
});

constexpr auto towerOuter = std::to_array<Synonyms>({
    {"patch_embd", "patch_embedding patch_embed.proj patch_conv"},
    {"position_embd", "position_embedding pos_embed"},
    {"class_embd", "class_embedding"},
    {"pre_ln", "pre_layrnorm ln_pre"},
    {"post_ln", "post_layernorm"},
    {"input_projection", "mm_input_projection_weight"},
    {"soft_emb_norm", "mm_soft_emb_norm"},
    {"fc", "connector.modality_projection.proj"},
    {"0", "merger.mlp.0 merger.linear_fc1"},
    {"1", "linear_1"},
    {"2", "linear_2 merger.mlp.2 merger.linear_fc2"},
});

/// A table of synonyms, turned round for looking up by name.
class Dictionary {
public:
    explicit Dictionary(std::span<const Synonyms> table) {
        for (const Synonyms& row : table) {
            for (const std::string_view name : split(row.huggingFace, ' '))
                m_roles[name] = {row.role, Convention::HuggingFace};
            for (const std::string_view name : split(row.meta, ' '))
                m_roles[name] = {row.role, Convention::Meta};
        }
        m_roles.erase("");
    }

    Role operator[](std::string_view name) const {
        const auto found = m_roles.find(name);
        return found == m_roles.end() ? Role() : found->second;
    }

private:
    std::unordered_map<std::string_view, Role> m_roles;
};

template <const auto& Table>
Role roleIn(std::string_view name) {
    static const Dictionary dictionary(Table);
    return dictionary[name];
}

Tower towerOfWord(std::string_view word) {
    static const auto towers = [] {
        std::unordered_map<std::string_view, Tower> map;
        for (const TowerWords& row : towerWords) {
            for (const std::string_view each : split(row.words, ' '))
                map[each] = row.tower;
        }
        return map;
    }();
    if (namesMtp(word))
        return Tower::Mtp;
    const auto found = towers.find(word);
    return found == towers.end() ? Tower::Text : found->second;
}

} // namespace

Tower towerOf(std::span<const std::string_view> segments, const ModelFacts& facts) {
    Tower tower = Tower::Text;
    for (const std::string_view segment : segments) {
        const Tower named = towerOfWord(segment);
        if (named == Tower::Projector)
            return named;
        if (tower == Tower::Text)
            tower = segment == "encoder" && facts.rules && facts.rules->structure.encoderHears ? Tower::Audio : named;
    }
    for (const TowerWords& row : ggufTowerPrefixes) {
        if (tower == Tower::Text && segments.size() > 1 && hasWord(row.words, segments.front()))
            return row.tower;
    }
    return tower;
}

bool namesMtp(std::string_view segment) {
    return segment == "mtp" || segment.starts_with("mtp_") || segment.ends_with("_mtp");
}

bool isWrapper(std::string_view segment) {
    return hasWord(wrappers, segment);
}

Role lookUp(const Identity& identity, const ModelFacts& facts) {
    const std::string_view tail = identity.tail;
    const std::string_view last = tail.substr(tail.rfind('.') + 1);
    if (const ConverterStep* step = findStep(ggufStepsIn(identity.tower, facts), ConverterStep::Kind::Rename, {}, tail))
        return {step->text, Convention::HuggingFace};
    if (identity.tower != Tower::Text && identity.tower != Tower::Mtp)
        return identity.layer < 0 ? roleIn<towerOuter>(tail) : roleIn<towerLayer>(tail);
    if (identity.layer < 0) {
        if (facts.rules && hasWord(facts.rules->structure.head, tail))
            return {"output", Convention::HuggingFace};
        const Role role = roleIn<outerAnywhere>(last);
        return role.name.empty() ? roleIn<outer>(tail) : role;
    }
    const std::string_view parent = tail.substr(0, tail.contains('.') ? tail.rfind('.') : 0);
    const std::string_view holder = parent.substr(parent.rfind('.') + 1);
    // MLX stacks the experts in a module that it calls a switch.
    return hasWord("experts switch_mlp switch_glu", holder) ? roleIn<experts>(last) : roleIn<textLayer>(tail);
}

Family familyOf(const Identity& identity) {
    if (identity.tower != Tower::Text)
        return familyOfTower(identity.tower);
    const std::string_view name = identity.role.empty() ? identity.tail : identity.role;
    const std::string_view last = name.substr(name.rfind('.') + 1);
    if (name == "output" && identity.layer < 0)
        return Family::LmHead;
    if (last.contains("norm") || last.contains("Norm") || last.starts_with("ln"))
        return Family::Norms;
    if (name.starts_with("ffn_gate_inp") || name == "exp_probs_b" || identity.tail.starts_with("router."))
        return Family::Router;
    if (identity.layer < 0)
        return name.contains("embd") || last.contains("embed") ? Family::Embeddings : Family::Other;
    return identity.stack.ends_with("blocks") && identity.role.empty() ? Family::Other : Family::LanguageModel;
}

} // namespace ws::roles
