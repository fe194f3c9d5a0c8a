#pragma once

#include "core/edit/pack/pack.h"
#include "core/formats/packed/folding.h"
#include "tests/support/convertible.h"

/// Checkpoints to pack, and short ways to pack them.
namespace ws::test {

/// Gives every matrix values of its own, of a size that differs from one to the next.
template <typename Draft>
Draft withNoise(Draft draft) {
    uint32_t seed = 0;
    for (RawTensor& tensor : draft.tensors) {
        ++seed;
        if (tensor.shape.size() > 1)
            tensor = floats(tensor.name, tensor.shape,
                            bellNoise(elementCount(tensor.shape), 0.01F * static_cast<float>(1 + seed % 5), seed));
    }
    return draft;
}

/// Rules are "REGEX=SCHEME".
inline QuantRecipe recipeFor(std::string_view scheme, const std::vector<std::string>& rules = {}) {
    QuantRecipe recipe{.scheme = parseTypeOrKeep(scheme, Format::Safetensors)};
    for (const std::string& rule : rules)
        recipe.rules.push_back(TypeRule::parse(rule, Format::Safetensors));
    return recipe;
}

inline QuantPlan packingOf(const QString& path, std::string_view scheme, const std::vector<std::string>& rules = {}) {
    return planPacking(opened(path), recipeFor(scheme, rules));
}

/// Writes a plan's result in the sandbox, and opens it.
inline Model packedAs(const Sandbox& box, const QString& name, const QuantPlan& plan) {
    if (plan.edit.result)
        return exported(*plan.edit.result, box.path(name));
    QTest::qFail(qPrintable(plan.errors.join('\n')), __FILE__, __LINE__);
    return {};
}

inline double errorBetween(const Floats& values, const Floats& reference) {
    return errorOf(std::span<const float>(values), reference, Detail::Figures).relativeRmse();
}

/// The bytes of a stored tensor, which may be a part of a packed weight.
inline std::string partOf(const Model& model, const std::string& name) {
    return storedOf(Model{.tensors = unfolded(model.tensors)}, name);
}

} // namespace ws::test
