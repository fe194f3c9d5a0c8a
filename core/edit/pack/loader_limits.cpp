#include "core/edit/pack/loader_limits.h"

#include "core/edit/pack/pack_source.h"
#include "core/edit/pack/scheme_chooser.h"

namespace ws {
namespace {

bool isNarrow(Type scheme) {
    return scheme && packSchemeOf(scheme).codes != Coding::Codes::Fp8;
}

/// transformers unpacks experts as it stacks them, with code of its own that knows less than compressed-tensors.
QString whyExpertsFail(const std::vector<PackedChoice>& choices, const ExpertStacks& stacks, bool areStacked) {
    std::set<Type> schemes;
    bool isTakenApart = false;
    bool hasSeveralBlocks = false;
    bool hasFp8 = false;
    for (size_t position = 0; position < choices.size(); ++position) {
        const auto& [tensor, identity, scheme] = choices[position];
        hasFp8 = hasFp8 || (scheme && packSchemeOf(scheme).codes == Coding::Codes::Fp8);
        if (identity.tower == Tower::Mtp || tensor->data.shape.size() < 2 || expertsHolderOf(tensor->name).empty() ||
            (!scheme && tensor->data.shape.size() > 2))
            continue;
        schemes.insert(scheme);
        isTakenApart = isTakenApart || stacks.has(position);
        const Shape shape = stacks.has(position) ? stacks.pieceShape(position) : tensor->data.shape;
        hasSeveralBlocks = hasSeveralBlocks || (scheme && packSchemeOf(scheme).rows > 1 && shape != Shape{128, 128});
    }
    if (isTakenApart && !stacks.loadInTransformers())
        return msg("takes this architecture’s experts only stacked and unpacked, and would fill them with noise. The "
                   "rule experts=keep gives a result for both");
    if (!areStacked || schemes.empty())
        return {};
    if (schemes.contains(findScheme("NVFP4")))
        return msg("drops the global scale of NVFP4 experts, and so runs it wrongly without a word. The rule "
                   "experts=MXFP4 or experts=INT4 gives a result for both");
    if (hasSeveralBlocks)
        return msg("cannot load FP8 experts in blocks. The rule experts=FP8 gives a result for both");
    const bool areAllPlain = schemes.size() == 1 && schemes.contains(nullptr);
    if (schemes.size() > 1 ? std::ranges::any_of(schemes, isNarrow) : areAllPlain && !hasFp8)
        return msg("expects all experts in one scheme, and beside 4-bit weights it expects them packed");
    return {};
}

} // namespace

QStringList loaderWarnings(const Model& model, const std::vector<PackedChoice>& choices, const ExpertStacks& stacks) {
    const anatomy::LoadedModules modules(model.config->root());
    QStringList warnings;
    const bool hasNarrow = std::ranges::any_of(choices, isNarrow, &PackedChoice::scheme);
    const auto isNarrowEmbedding = [](const PackedChoice& choice) {
        return isNarrow(choice.scheme) && choice.identity.isTokenEmbeddings();
    };
    const QString reason =
        modules.has("loads_no_scheme")
            ? msg("converts this architecture’s tensors as it loads them, which fails under any scheme")
        : modules.has("loads_only_fp8") && hasNarrow ? msg("loads this architecture only in FP8")
        : std::ranges::any_of(choices, isNarrowEmbedding)
            ? msg("takes packed embeddings only in FP8")
            : whyExpertsFail(choices, stacks, modules.has("stacks_experts"));
    if (!reason.isEmpty())
        warnings << msg("The result is not for transformers 5.27, which %1.", reason);
    const auto isFp4 = [](Type scheme) { return scheme == findScheme("NVFP4") || scheme == findScheme("MXFP4"); };
    if (reason.isEmpty() && workingTypeOf(model) != types::bf16 &&
        std::ranges::any_of(choices, isFp4, &PackedChoice::scheme))
        warnings << msg("transformers 5.27 unpacks NVFP4 and MXFP4 to BF16, and this model is in %1. There, load it "
                        "with dtype=\"bfloat16\".",
                        workingTypeOf(model)->name);
    const auto isOddEmbedding = [](const PackedChoice& choice) {
        return choice.scheme && choice.identity.isTokenEmbeddings() &&
               packSchemeOf(choice.scheme).codes != Coding::Codes::Int4;
    };
    if (std::ranges::any_of(choices, isOddEmbedding))
        warnings << msg("The result is not for vLLM, which takes packed embeddings only as INT4.");
    return warnings;
}

QStringList comfyWarnings(const Model& network) {
    // diffusers' names for networks that ComfyUI has under others.
    const auto isRenamed = [](const TensorPtr& tensor) {
        return std::ranges::any_of(std::array{"single_transformer_blocks.", "down_blocks.", "norm1_context.",
                                              "joint_transformer_blocks.", "condition_embedder.", "all_x_embedder."},
                                   [&](const char* piece) { return tensor->name.contains(piece); });
    };
    if (std::ranges::none_of(network.tensors, isRenamed))
        return {};
    return {msg("The tensors have diffusers’ names. ComfyUI has others for this network, and is not known to take the "
                "scales along when it renames them. Start from the model’s single file for ComfyUI if there is one.")};
}

} // namespace ws
