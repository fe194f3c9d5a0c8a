#pragma once

#include "core/naming/matcher.h"

namespace ws {

/// Finds the tensors of a diffusion model by the names that LoRAs use: kohya's, which have underscores for dots,
/// diffusers', and the original ones that ComfyUI keeps. The model may have either of the last two.
class DiffusionNames {
public:
    /// The model outlives this.
    explicit DiffusionNames(const Model& model);

    /// Nothing for a miss; several links where the model keeps apart what the LoRA has fused. `component`, such as
    /// "transformer_2/", limits the search. Throws a clause if it is ambiguous.
    std::vector<Link> match(std::string_view name, const Shape& shape, std::string_view component) const;

    /// Whether the name starts as a diffusion LoRA's do.
    static bool hasNetworkPrefix(std::string_view name);

private:
    /// How a tensor lies in the module that a name stands for, or the module in the tensor.
    struct Place {
        enum class Kind : uint8_t { Whole, PieceOfTensor, PieceOfName, HalvesSwapped };

        size_t tensor = 0;
        int network = 0;
        Kind kind = Kind::Whole;
        size_t piece = 0;
        size_t pieces = 1;
    };

    void add(std::string_view path, const Place& place);
    std::vector<Link> linksTo(const std::vector<Place>& places, const Shape& shape) const;

    const Model& m_model;
    std::unordered_map<std::string, std::vector<Place>> m_places; ///< by path with underscores
};

} // namespace ws
