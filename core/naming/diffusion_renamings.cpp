#include "core/naming/diffusion_renamings.h"

#include "core/base/text.h"

namespace ws::diffusion {
namespace {

/// The original name, and diffusers' names for its pieces.
using Rows = std::initializer_list<std::pair<std::string_view, std::string_view>>;

void addUnder(std::vector<Renaming>& renamings, const std::string& original, const std::string& renamed, Rows rows) {
    for (const auto& [module, pieces] : rows) {
        Renaming& renaming = renamings.emplace_back(original + std::string(module));
        for (const std::string_view piece : split(pieces, ' '))
            renaming.pieces.push_back(renamed + std::string(piece));
    }
}

void addResidualBlock(std::vector<Renaming>& renamings, const std::string& original, const std::string& renamed) {
    addUnder(renamings, original + '.', renamed + '.',
             {{"in_layers.0", "norm1"},
              {"in_layers.2", "conv1"},
              {"emb_layers.1", "time_emb_proj"},
              {"out_layers.0", "norm2"},
              {"out_layers.3", "conv2"},
              {"skip_connection", "conv_shortcut"}});
}

std::string numbered(std::string_view before, int number, std::string_view after = {}) {
    return std::string(before).append(std::to_string(number)).append(after);
}

void addFlux(std::vector<Renaming>& renamings) {
    addUnder(renamings, "double_blocks.#.", "transformer_blocks.#.",
             {{"img_attn.qkv", "attn.to_q attn.to_k attn.to_v"},
              {"txt_attn.qkv", "attn.add_q_proj attn.add_k_proj attn.add_v_proj"},
              {"img_attn.proj", "attn.to_out.0"},
              {"txt_attn.proj", "attn.to_add_out"},
              {"img_mlp.0", "ff.net.0.proj"},
              {"img_mlp.2", "ff.net.2"},
              {"txt_mlp.0", "ff_context.net.0.proj"},
              {"txt_mlp.2", "ff_context.net.2"},
              {"img_mod.lin", "norm1.linear"},
              {"txt_mod.lin", "norm1_context.linear"}});
    addUnder(renamings, "single_blocks.#.", "single_transformer_blocks.#.",
             {{"linear1", "attn.to_q attn.to_k attn.to_v proj_mlp"},
              {"linear2", "proj_out"},
              {"modulation.lin", "norm.linear"}});
    addUnder(renamings, "", "time_text_embed.",
             {{"time_in.in_layer", "timestep_embedder.linear_1"},
              {"time_in.out_layer", "timestep_embedder.linear_2"},
              {"vector_in.in_layer", "text_embedder.linear_1"},
              {"vector_in.out_layer", "text_embedder.linear_2"},
              {"guidance_in.in_layer", "guidance_embedder.linear_1"},
              {"guidance_in.out_layer", "guidance_embedder.linear_2"}});
    addUnder(renamings, "", "",
             {{"img_in", "x_embedder"}, {"txt_in", "context_embedder"}, {"final_layer.linear", "proj_out"}});
    // The original has the shift before the scale.
    renamings.push_back({"final_layer.adaLN_modulation.1", {"norm_out.linear"}, true});
}

} // namespace

std::vector<Renaming> unetRenamings(int blocksPerLevel) {
    constexpr int mostLevels = 6;
    std::vector<Renaming> renamings;
    addUnder(renamings, "", "",
             {{"input_blocks.0.0", "conv_in"},
              {"time_embed.0", "time_embedding.linear_1"},
              {"time_embed.2", "time_embedding.linear_2"},
              {"label_emb.0.0", "add_embedding.linear_1"},
              {"label_emb.0.2", "add_embedding.linear_2"},
              {"middle_block.1", "mid_block.attentions.0"},
              {"out.0", "conv_norm_out"},
              {"out.2", "conv_out"}});
    addResidualBlock(renamings, "middle_block.0", "mid_block.resnets.0");
    addResidualBlock(renamings, "middle_block.2", "mid_block.resnets.1");
    for (int level = 0; level < mostLevels; ++level) {
        const int first = level * (blocksPerLevel + 1);
        const std::string down = numbered("down_blocks.", level, ".");
        const std::string up = numbered("up_blocks.", level, ".");
        // The upsampler follows the attention, if there is one.
        for (const char* place : {".1.conv", ".2.conv"})
            renamings.push_back(
                {numbered("output_blocks.", first + blocksPerLevel, place), {up + "upsamplers.0.conv"}});
        renamings.push_back(
            {numbered("input_blocks.", first + blocksPerLevel + 1, ".0.op"), {down + "downsamplers.0.conv"}});
        for (int block = 0; block <= blocksPerLevel; ++block) {
            addResidualBlock(renamings, numbered("output_blocks.", first + block, ".0"),
                             up + numbered("resnets.", block));
            renamings.push_back(
                {numbered("output_blocks.", first + block, ".1"), {up + numbered("attentions.", block)}});
        }
        for (int block = 0; block < blocksPerLevel; ++block) {
            const std::string original = numbered("input_blocks.", first + block + 1);
            addResidualBlock(renamings, original + ".0", down + numbered("resnets.", block));
            renamings.push_back({original + ".1", {down + numbered("attentions.", block)}});
        }
    }
    return renamings;
}

const std::vector<Renaming>& transformerRenamings() {
    static const std::vector<Renaming> all = [] {
        std::vector<Renaming> renamings;
        addFlux(renamings);
        addUnder(renamings, "joint_blocks.#.", "transformer_blocks.#.",
                 {{"x_block.attn.qkv", "attn.to_q attn.to_k attn.to_v"},
                  {"x_block.attn2.qkv", "attn2.to_q attn2.to_k attn2.to_v"},
                  {"context_block.attn.qkv", "attn.add_q_proj attn.add_k_proj attn.add_v_proj"},
                  {"x_block.attn.proj", "attn.to_out.0"},
                  {"x_block.attn2.proj", "attn2.to_out.0"},
                  {"context_block.attn.proj", "attn.to_add_out"},
                  {"x_block.mlp.fc1", "ff.net.0.proj"},
                  {"x_block.mlp.fc2", "ff.net.2"},
                  {"context_block.mlp.fc1", "ff_context.net.0.proj"},
                  {"context_block.mlp.fc2", "ff_context.net.2"},
                  {"x_block.adaLN_modulation.1", "norm1.linear"}});
        addUnder(renamings, "blocks.#.", "blocks.#.",
                 {{"self_attn.q", "attn1.to_q"},
                  {"self_attn.k", "attn1.to_k"},
                  {"self_attn.v", "attn1.to_v"},
                  {"self_attn.o", "attn1.to_out.0"},
                  {"cross_attn.q", "attn2.to_q"},
                  {"cross_attn.k", "attn2.to_k"},
                  {"cross_attn.v", "attn2.to_v"},
                  {"cross_attn.o", "attn2.to_out.0"},
                  {"cross_attn.k_img", "attn2.add_k_proj"},
                  {"cross_attn.v_img", "attn2.add_v_proj"},
                  {"ffn.0", "ffn.net.0.proj"},
                  {"ffn.2", "ffn.net.2"}});
        addUnder(renamings, "resblocks.#.", "encoder.layers.#.",
                 {{"attn.in_proj", "self_attn.q_proj self_attn.k_proj self_attn.v_proj"},
                  {"attn.out_proj", "self_attn.out_proj"},
                  {"mlp.c_fc", "mlp.fc1"},
                  {"mlp.c_proj", "mlp.fc2"}});
        return renamings;
    }();
    return all;
}

} // namespace ws::diffusion
