#pragma once

#include "core/model/low_rank.h"
#include "core/model/model.h"

/// An adapter has two forms. The stored one lists the tensors of its file, and is what edits and exports work on. The
/// folded one has a tensor for each that it changes in a model. docs/adapters.md has the rules.
namespace ws {

/// What an adapter does to one tensor, in the order of the members.
struct Adaptation {
    std::optional<TensorData> start; ///< takes the tensor's place
    bool isStartFrozen = false;      ///< it is the base's own, saved because it may have been resized

    std::vector<uint64_t> tokenIds; ///< the rows that `tokenRows` replace
    std::optional<TensorData> tokenRows;

    std::optional<Factors> factors;       ///< their product is added
    std::optional<TensorData> difference; ///< added as it is

    std::optional<TensorData> lengths; ///< DoRA's, which the rows of the sum are given
    bool areLengthsOfColumns = false;

    bool isInputFirst = false; ///< the factors have been turned for a weight that is stored [in, out]
    bool isOfExperts = false;  ///< PEFT's, whose orientation depends on its release and on the model

    std::vector<TensorPtr> stored; ///< all that the file holds for it
    std::vector<TensorPtr> unseen; ///< those of `stored` that have no share in the folded tensor's values

    /// Whether the result is the model's tensor plus a delta that does not depend on it.
    bool onlyAdds() const { return !start && !tokenRows && !lengths; }
    bool onlyReplaces() const { return start && !tokenRows && !factors && !difference; }

    /// What is added, in `shape`, or nothing.
    std::optional<TensorData> delta(const Shape& shape) const;

    /// The tensor afterwards. `from` is `start`, or else the model's tensor in the adapter's layout.
    TensorData appliedTo(const TensorData& from) const;

    /// The same change to the transposed tensor.
    Adaptation mirrored() const;
};

struct Adapter {
    enum class Style : uint8_t { Peft, LlamaCpp, Mlx, Diffusion };

    Style style = Style::Peft;
    ModelPtr stored;
    ModelPtr folder; ///< the same with the files of its folder, if that is its own
    JsonPtr config;  ///< adapter_config.json

    QString method = "LoRA";     ///< or "rsLoRA", "DoRA", "LoHa", ...
    QString base;                ///< the model that it was trained on, as it names it
    QString baseTitle;           ///< the same for people, without a path into the Hugging Face cache
    std::string baseClass;       ///< that model's class in transformers
    bool isScaleAssumed = false; ///< a file without alphas has the scale 1 by the custom of diffusion tools

    // Each is a sentence or two about "it".
    QStringList refusals; ///< why it cannot be fused
    QStringList doubts;   ///< why the result may not be what was trained
    QString changedBase;  ///< how its initialisation changed the weights that it was trained beside

    /// "PEFT", "llama.cpp", "MLX" or "diffusion".
    QString styleName() const;
};

/// The model itself, unless it is an adapter's folded form. The model outlives the result.
const Model& storedForm(const Model& model);
ModelPtr storedForm(const ModelPtr& model);

/// The names with each one of a folded tensor replaced by those that the file has for it.
std::vector<std::string> storedNames(const Model& model, const std::vector<std::string>& names);

} // namespace ws
