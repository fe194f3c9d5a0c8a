#include "core/analysis/error_basis.h"

#include "core/analysis/type_trials.h"
#include "core/model/arithmetic.h"

namespace ws {
namespace {

ErrorBasis againstReference(Type type, const TensorPair& pair, const TensorPair::Sides& sides, const QString& label) {
    const bool isReferenceQuantized =
        isQuantized(sides.reference.type) ||
        std::ranges::any_of(pair.references, [](const TensorPtr& tensor) { return isQuantized(tensor->storedType()); });
    ErrorBasis basis{.stored = sides, .remark = msg("“As stored” is measured against %1.", label)};
    if (!isQuantized(type)) {
        basis.original = unrounded(sides.values);
    } else if (isReferenceQuantized) {
        basis.remark = msg("%1 is quantized too, so “as stored” is the difference between the two, and not the error "
                           "of either.",
                           label);
    } else {
        basis.original = sides.reference;
        basis.remark = msg("Measured against %1, whose values the other types are tried on.", label);
    }
    if (pair.likeness == Likeness::ShapeDiffers)
        basis.remark += ' ' + msg("The shapes differ: %1.", pair.note);
    return basis;
}

ErrorBasis beforeEncoding(const TensorData& values) {
    const TensorData input = unrounded(values);
    return {.stored = TensorPair::Sides{values, input},
            .original = input,
            .remark = isQuantized(input.type)
                          ? msg("The values were %1 already. These figures are what encoding them again adds.",
                                input.type->name)
                          : msg("“As stored” is what the pending encoding does to the values.")};
}

} // namespace

ErrorBasis errorBasisOf(Type type, const TensorData& values, const TensorPair* pair, const QString& referenceLabel) {
    if (!type->holdsWeights())
        return {.remark = msg("%1 values are not weights, so they are never quantized.", type->name)};
    if (pair && pair->sides && pair->sides->areDecodable)
        return againstReference(type, *pair, *pair->sides, referenceLabel);
    if (values.source->unencoded())
        return beforeEncoding(values);
    if (!isQuantized(type))
        return {.original = values};
    ErrorBasis basis{.needsReference = true, .remark = needsReferenceText(type) + ' '};
    if (!pair)
        basis.remark += msg("Choose the model that it was made from.");
    else if (pair->note.isEmpty())
        basis.remark += msg("The reference, %1, has no such tensor.", referenceLabel);
    else
        basis.remark += msg("The reference, %1, does not help: %2.", referenceLabel, pair->note);
    return basis;
}

ErrorBasis requantizing(ErrorBasis basis, const TensorData& values) {
    basis.original = values;
    basis.needsReference = false;
    basis.remark = msg("The values are quantized already. The other types’ figures are what encoding them again would "
                       "add.");
    return basis;
}

} // namespace ws
