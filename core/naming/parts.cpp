#include "core/naming/parts.h"

namespace ws {
namespace {

struct Share {
    std::string role;
    uint64_t size = 0;
};

/// Cuts an axis that repeats `groups` times the pattern `shares`. Nothing, if the sizes do not add up.
std::vector<Part> cut(const Part& whole, size_t axis, uint64_t groups, const std::vector<Share>& shares) {
    uint64_t pattern = 0;
    for (const Share& share : shares)
        pattern += share.size;
    if (axis >= whole.shape.size() || whole.where.count == 0 || groups == 0 || whole.shape[axis] % groups != 0 ||
        whole.shape[axis] / groups != pattern || std::ranges::count(shares, 0U, &Share::size) > 0)
        return {};

    const uint64_t inner = elementCount({whole.shape.begin() + static_cast<ptrdiff_t>(axis) + 1, whole.shape.end()});
    std::vector<Part> parts;
    uint64_t first = 0;
    for (const Share& share : shares) {
        Part part = whole;
        part.role = share.role;
        part.isWhole = false;
        part.shape[axis] = groups * share.size;
        part.where = {first * inner, elementCount(part.shape), share.size * inner, pattern * inner};
        parts.push_back(part);
        first += share.size;
    }
    return parts;
}

/// Whether llama.cpp's converter takes this step on the tensor.
bool ggufHas(ConverterStep::Kind kind, const Identity& identity, const ModelFacts& facts) {
    return findStep(ggufStepsIn(identity.tower, facts), kind, identity.role, identity.tail) != nullptr;
}

/// Sets whether stacked experts are stored [E, in, out]. The model's width decides where it can.
void orientExperts(Part& stack, const Identity& identity, const ModelFacts& facts) {
    if (stack.shape.size() != 3 || identity.isInBlocks)
        return;
    const bool widthIsInput = stack.role != "ffn_down_exps";
    const bool firstIsWidth = stack.shape[1] == facts.width;
    if (firstIsWidth != (stack.shape[2] == facts.width)) {
        stack.isTransposed = firstIsWidth == widthIsInput;
        return;
    }
    if (identity.hasInputsFirst) {
        stack.isTransposed = *identity.hasInputsFirst;
        return;
    }
    if (identity.isOfModule && (identity.isMlx || identity.tail.contains("switch_")))
        return;
    stack.isTransposed = ggufHas(ConverterStep::Kind::Transpose, identity, facts);
    stack.isInDoubt =
        !ggufStepsIn(identity.tower, facts) || ggufHas(ConverterStep::Kind::MaybeTranspose, identity, facts);
}

std::vector<Part> gateAndUp(const Part& whole, bool isInterleaved) {
    const size_t rank = whole.shape.size();
    const size_t axis = whole.suffix == "bias" || whole.isTransposed ? rank - 1 : rank - 2;
    if (axis >= rank)
        return {};
    const uint64_t half = whole.shape[axis] / 2;
    const uint64_t run = isInterleaved ? 1 : half;
    return cut(whole, axis, isInterleaved ? half : 1, {{"ffn_gate_exps", run}, {"ffn_up_exps", run}});
}

std::vector<Part> queryKeyValue(const Part& whole, const Identity& identity, const ModelFacts& facts) {
    const bool isVision = identity.tower == Tower::Vision;
    const bool isGguf = identity.convention == Convention::Gguf;
    const bool isByGroup = !isGguf && ggufHas(ConverterStep::Kind::SplitQkvByGroup, identity, facts);
    // The converter's `--fuse-qkv` joins the three in any language model.
    const bool isSplit = isGguf ? identity.tower == Tower::Text || identity.tower == Tower::Mtp
                                : isVision || isByGroup || ggufHas(ConverterStep::Kind::SplitQkv, identity, facts);
    const uint64_t perQuery = ggufHas(ConverterStep::Kind::FuseGatedQueries, identity, facts) ? 2 : 1;
    const uint64_t queryHeads = isVision ? 1 : perQuery * std::min<uint64_t>(facts.heads, 1 << 20);
    const uint64_t keyHeads = isVision ? 1 : std::min<uint64_t>(facts.keyValueHeadsIn(identity.layer), 1 << 20);
    if (!isSplit || keyHeads == 0 || whole.shape.empty())
        return {};
    const uint64_t headRows = whole.shape[0] / (queryHeads + 2 * keyHeads);
    const uint64_t groups = isByGroup ? keyHeads : 1;
    const uint64_t keyRows = keyHeads / groups * headRows;
    return cut(whole, 0, groups,
               {{"attn_q", queryHeads / groups * headRows}, {"attn_k", keyRows}, {"attn_v", keyRows}});
}

/// Latent attention: each head's keys, transposed, and its values.
std::vector<Part> latentKeyAndValue(const Part& whole, const ModelFacts& facts) {
    if (whole.shape.size() != 2 || facts.heads == 0 || whole.shape[0] / facts.heads <= facts.latentValueDims)
        return {};
    const uint64_t keyDims = whole.shape[0] / facts.heads - facts.latentValueDims;
    std::vector<Part> parts = cut(whole, 0, facts.heads, {{"attn_k_b", keyDims}, {"attn_v_b", facts.latentValueDims}});
    for (Part& part : parts) {
        part.shape = {facts.heads, part.shape[0] / facts.heads, part.shape[1]};
        part.isTransposed = part.role == "attn_k_b";
    }
    return parts;
}

/// Recent converters join the projections of a linear attention that share their input.
std::vector<Part> linearProjections(const Part& whole, const ModelFacts& facts) {
    const uint64_t rows = whole.shape.empty() ? 0 : whole.shape.front();
    if (whole.role == "ssm_beta_alpha")
        return cut(whole, 0, 1, {{"ssm_beta", rows / 2}, {"ssm_alpha", rows / 2}});
    const uint64_t gate = std::min(facts.linearValueHeads * facts.linearHeadSize, rows);
    return cut(whole, 0, 1, {{"attn_qkv", rows - gate}, {"attn_gate", gate}});
}

/// A patch kernel over two video frames is two kernels in GGUF.
std::vector<Part> patchFrames(const Part& whole, ptrdiff_t axis) {
    std::vector<Part> parts = cut(whole, static_cast<size_t>(axis), 1, {{whole.role, 1}, {whole.role, 1}});
    for (Part& part : parts)
        part.shape.erase(part.shape.begin() + axis);
    if (!parts.empty())
        parts.back().suffix = "weight.1";
    return parts;
}

void orientConv1dLinear(Part& whole, const Identity& identity, const ModelFacts& facts) {
    if (whole.shape.size() != 2 || !identity.tail.contains(".c_"))
        return;
    const ConverterSteps* inMlx = identity.isMlx ? mlxStepsIn(identity.tower, facts) : nullptr;
    whole.isTransposed = ggufHas(ConverterStep::Kind::Transpose, identity, facts) &&
                         !findStep(inMlx, ConverterStep::Kind::Transpose, identity.role, identity.tail);
    whole.isInDoubt = !ggufStepsIn(identity.tower, facts) && whole.shape[0] == whole.shape[1];
}

} // namespace

Part Part::whole(const Identity& identity, const Shape& shape) {
    return {.role = identity.role,
            .suffix = identity.suffix,
            .where = {.count = elementCount(shape)},
            .shape = shape,
            .expert = identity.expert};
}

Part Part::slice(int index) const {
    Part part = *this;
    part.shape.erase(part.shape.begin());
    const uint64_t size = elementCount(part.shape);
    part.where = where.slice(static_cast<uint64_t>(index) * size, size);
    part.expert = index;
    part.isWhole = false;
    return part;
}

bool Part::overlaps(const Part& other) const {
    const bool sameExperts = expert < 0 || other.expert < 0 || expert == other.expert;
    return isWhole || other.isWhole || (role == other.role && suffix == other.suffix && sameExperts);
}

std::vector<Part> partsOf(const Identity& identity, const Shape& shape, const ModelFacts& facts) {
    if (identity.role.empty())
        return {};
    Part whole = Part::whole(identity, shape);
    const bool isGguf = identity.convention == Convention::Gguf;
    if (!isGguf && whole.isExpertStack())
        orientExperts(whole, identity, facts);
    if (whole.role == "ffn_gate_up_exps")
        return gateAndUp(whole, !isGguf && ggufHas(ConverterStep::Kind::AlternateGateUp, identity, facts));
    if (isGguf && hasWord("attn_qkv_gate ssm_beta_alpha", whole.role))
        return linearProjections(whole, facts);
    if (isGguf && whole.role != "attn_qkv")
        return {whole};
    if (whole.role == "patch_embd" && shape.size() == 5)
        return patchFrames(whole, identity.isMlx ? 1 : 2);

    orientConv1dLinear(whole, identity, facts);
    std::vector<Part> parts;
    if (whole.role == "attn_qkv")
        parts = queryKeyValue(whole, identity, facts);
    else if (whole.role == "attn_kv_b")
        parts = latentKeyAndValue(whole, facts);
    parts.insert(parts.begin(), whole);
    return parts;
}

} // namespace ws
