#pragma once

#include "core/model/model.h"

#include <functional>

/// GGUF keeps some of what a weight means beside it: `X.scale` and `X.input_scale` as tensors, and in ComfyUI's files
/// the true shape as a key. Opening a model folds these into the weight, and an export unfolds them.
namespace ws::gguf {

std::string scaleNameFor(std::string_view weightName);
std::string inputScaleNameFor(std::string_view weightName);
std::string originalShapeKey(std::string_view tensorName);

/// Whether the `X.scale` beside this weight is a parameter in its own right, in its model or the one that it came from.
class LearnedScales {
public:
    explicit LearnedScales(const Model& model);
    bool isBeside(std::string_view weightName) const;

private:
    std::string m_architecture;
};

/// Gives each weight of a GGUF the side tensors that lie loose beside it, and the shape that its key says.
void foldSideData(Model& model);

/// Makes the side tensors that pass `test` tensors of their own, until the next folding.
void loosenSideTensors(Model& model, const std::function<bool(const Tensor& weight, const Tensor& side)>& test);

/// Renames, removes and adds shape keys, as the tensors of `before` were renamed, removed and added to.
void moveShapeKeysWithTensors(const Model& before, Model& after);

/// Says where a new weight can have a scale. llama.cpp refuses a file with one that it does not ask for, and in most
/// architectures it loads some scales and then ignores them.
class ScaleRules {
public:
    /// The model outlives the rules.
    explicit ScaleRules(const Model& model);

    bool takesScale(std::string_view weightName, Type type) const;

private:
    const Model& m_model;
    std::string_view m_architecture;
    NameIndex m_names;
};

} // namespace ws::gguf
