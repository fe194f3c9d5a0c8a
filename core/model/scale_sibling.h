#pragma once

#include "core/model/model.h"

namespace ws {

/// NVFP4 blocks have no scale for the whole tensor, so GGUF keeps one in `X.scale` beside `X.weight`. Whatever decodes
/// or moves the weight has to bring that along.
class ScaleSiblings {
public:
    explicit ScaleSiblings(const Model& model);

    static std::string nameFor(std::string_view weightName);

    /// The sibling of an NVFP4 weight, or null.
    TensorPtr of(const Tensor& weight) const;

    bool isSibling(const Tensor& tensor) const;

    /// The weight's true values: its data, times its sibling if it has one. Throws a clause if they cannot be had.
    TensorData trueValues(const Tensor& weight) const;

    /// The same for any tensor, or a clause that says why not.
    TensorData readableValues(const Tensor& tensor) const;

private:
    std::unordered_map<std::string, TensorPtr> m_byName;
    bool m_expertScalesAreLearned;
};

} // namespace ws
