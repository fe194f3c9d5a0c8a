#pragma once

#include "core/edit/edit.h"
#include "core/edit/encode/encoding.h"
#include "core/formats/gguf/file_type.h"

/// The one way in which a weight gets other values or another type. Casts, conversions, quantizations and additions all
/// end here, so whatever describes a weight follows it by one set of rules.
namespace ws {

struct NewWeight {
    std::string name;
    std::optional<size_t> position; ///< of the tensor that it replaces; none for a new one
    Encoded encoded;
    QString change; ///< what was done to it, in words

    TensorPtr copiedFrom; ///< another model's tensor, whose input scale and original shape a new one takes over
    std::shared_ptr<const TensorData> beforeBlend; ///< see Tensor::beforeBlend
};

/// What `general.file_type` should say, if that is true of the weights.
struct WantedLabel {
    const gguf::FileType* label = nullptr;
    bool isThatMix = false; ///< the types follow the label's own mix, so its main type need not be the commonest
};

/// What the step as a whole asks for.
struct ReplacementAims {
    std::optional<WantedLabel> label;
    bool endsQuantization = false; ///< once nothing is packed, the quantization config goes instead of exempting all
};

/// Puts the weights in place. Their side tensors, the rest of a packed module, the quantization config, ComfyUI's
/// header, `general.quantization_version` and `general.file_type` follow. Throws if one of those cannot.
void replaceWeights(Draft& draft, const std::vector<NewWeight>& weights, const ReplacementAims& aims = {});

} // namespace ws
