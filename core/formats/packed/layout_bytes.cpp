#include "core/formats/packed/fields.h"
#include "core/formats/packed/strategy.h"

namespace ws::packed {
namespace {

using enum Role;

std::optional<BlockSize> blockSizeFor(const Settings& settings, const NumberFormat* numbers, const Tensor* scales,
                                      const Shape& shape) {
    const std::optional<BlockSize> implied = blockSizeImpliedBy(scales, shape);
    if (!numbers)
        return scales && scales->data.type == types::u8 && scales->data.shape == blocksOf(shape, mxBlock) ? mxBlock
                                                                                                          : implied;
    if (!settings.isBy(Method::BlockFp8) || numbers->strategy != "tensor")
        return blockSizeOf(*numbers);
    // transformers takes a block size of null to mean none, and an absent one to mean its default.
    constexpr BlockSize usualBlock{128, 128};
    const bool hasNoBlocks = !scales || settings.quantConfig->settings["weight_block_size"].exists();
    return implied.value_or(hasNoBlocks ? wholeTensor : usualBlock);
}

/// Kernels count on such scales being powers of two, whatever their type.
bool wantsPowersOfTwo(const Settings& settings) {
    return settings.quantConfig && settings.quantConfig->settings["scale_fmt"].isString();
}

} // namespace

Layout readScaledBytes(StoredWeight& weight, const Settings& settings) {
    const Role codesRole = weight.has(Bare) ? Bare : Weight;
    const bool isStoredAsFloats = weight.hasType(codesRole, byteFloats);
    // A group of another width is no description of these floats.
    const NumberFormat* numbers = settings.weights();
    if (numbers && numbers->bits != 8 && (isStoredAsFloats || numbers->isFloat || numbers->bits > 8))
        numbers = nullptr;
    const bool isFloat = numbers ? numbers->isFloat : isStoredAsFloats;
    Layout layout{schemeOfWidth(isFloat ? "FP" : "INT", numbers ? numbers->bits : 8)};
    const TensorPtr codes = weight.takeMatrix(codesRole, isFloat ? byteFloats : "I8", 8);
    if (!codes || codes->data.shape.size() < 2)
        return layout;
    const Shape& shape = layout.shape.emplace(codes->data.shape);

    const Role scaleRole = scaleRoleOf(weight, settings);
    const bool isInverse = scaleRole != Scale;
    const std::optional<BlockSize> block = blockSizeFor(settings, numbers, weight.find(scaleRole), shape);
    // In a stack, nothing but blocks says which way the matrices are turned.
    const bool isUnclear = block && shape.size() > 2 && block->rows != wholeTensor.rows && !isInverse;
    if (!block || isUnclear) {
        layout.whyUnknown = (numbers ? unknownLayout : needsConfig)(layout.scheme->name).whyUnknown;
        return layout;
    }

    const bool isMx = isFloat && block->rows == 1 && block->columns == mxBlock.columns &&
                      (!weight.hasType(scaleRole, wideFloats) || (numbers && settings.group->format.contains("mx")));
    if (isMx)
        layout.scheme = schemeNamed("MXFP8");
    const bool hasExponents = isMx || weight.hasType(scaleRole, isInverse ? exponents : "F8_E8M0");
    const TensorPtr scales = takePerBlock(weight, scaleRole, hasExponents ? exponents : wideFloats, shape, *block);
    const bool hasZeros = weight.has(ZeroPoint) || (numbers && numbers->isSymmetric == false);
    const TensorPtr zeros = hasZeros ? takePerBlock(weight, ZeroPoint, codes->data.type->name, shape, *block) : nullptr;
    const TensorPtr groups = takeColumnGroups(weight, settings, shape.back());
    const bool hasPowers = hasExponents || wantsPowersOfTwo(settings);
    if (scales && !hasPowers && !hasZeros && !groups && shape.size() == 2 && weight.hasType(codesRole, "F8_E4M3"))
        layout.coding = Coding{Coding::Codes::Fp8, block->rows, block->columns, scales->data.type};
    layout.values = [codes, scales, zeros, block = *block, groups] {
        ScaledCodes scaled{codes->data, exponentsAsScales(scales->data), block, dataOf(zeros), {}, dataOf(groups)};
        if (block.rows == wholeTensor.rows)
            scaled.codes.shape = {codes->data.elements() / codes->data.shape.back(), codes->data.shape.back()};
        return dequantized(std::move(scaled));
    };
    return layout;
}

} // namespace ws::packed
