#pragma once

#include "core/formats/gguf/side_data.h"
#include "core/model/arithmetic.h"

namespace ws {

/// How a weight is to be stored in several tensors.
struct WantedPacking {
    /// Whose names and shapes the parts get.
    enum class Style : uint8_t { CompressedTensors, ComfyUi, AsBefore };

    Coding coding;
    Style style = Style::AsBefore;
};

/// A weight in its final type.
struct Encoded {
    TensorData data;
    std::optional<TensorData> scale; ///< what multiplies it, if anything
    QString notice;
    std::optional<WantedPacking> packing; ///< if set, replaceWeights() packs the values that go into `data`

    TensorData values() const;
};

/// Encodes weights so that llama.cpp reads them as they are meant.
class EncodingRules {
public:
    /// `model` is the one that the weights will be part of, and outlives the rules.
    explicit EncodingRules(const Model& model);

    const gguf::ScaleRules& scales() const { return m_scales; }

    /// The notice for a weight that llama.cpp cannot run in `type`, or nothing.
    QString whyUnrunnable(std::string_view weightName, Type type) const;

    /// Throws a clause if the scale that it needs has no place.
    Encoded encode(std::string_view weightName, const TensorData& values, Type type,
                   const Importance& importance = nullptr) const;

private:
    gguf::ScaleRules m_scales;
    NameIndex m_names;
    bool m_isHeadTied;
};

} // namespace ws
