#pragma once

#include "core/model/arithmetic.h"
#include "core/model/model.h"

namespace ws {

/// A weight in its final type.
struct Encoded {
    TensorData data;
    std::optional<TensorData> scale; ///< the sibling that it needs, if any
    QString notice;
};

/// The same, as tensors of a model.
struct ConvertedWeight {
    TensorPtr weight;
    TensorPtr scale; ///< null unless it needs one
    QString notice;
};

/// Encodes weights so that llama.cpp reads them as they are meant.
class EncodingRules {
public:
    /// `model` is the one that the weights will be part of.
    explicit EncodingRules(const Model& model);

    /// Whether llama.cpp would multiply an NVFP4 weight of this name by its sibling scale. It refuses a file with a
    /// scale that it does not ask for, and in most architectures it loads some scales and then ignores them.
    bool appliesScale(std::string_view weightName) const;

    /// The notice for a weight that llama.cpp cannot run in `type`, or nothing.
    QString whyUnrunnable(std::string_view weightName, Type type) const;

    Encoded encode(std::string_view weightName, const TensorData& values, Type type,
                   const Importance& importance = nullptr) const;

    /// What takes the place of `weight`, whose true values are `values`, and of any scale that it has.
    ConvertedWeight convert(const Tensor& weight, const TensorData& values, Type type,
                            const Importance& importance = nullptr) const;

private:
    bool isNvfp4(std::string_view weightName) const;

    const Model& m_model;
    std::string_view m_architecture;
    NameIndex m_names;
};

} // namespace ws
