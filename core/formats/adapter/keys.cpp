#include "core/formats/adapter/keys.h"

namespace ws::adapter {
namespace {

using enum Piece;
using Style = Adapter::Style;

struct Ending {
    Piece piece;
    std::string_view spellings;
    std::optional<Style> onlyIn; ///< for an ending that could also be a parameter of the model
};

constexpr auto endings = std::to_array<Ending>({
    {Down, ".lora_A.weight .lora_A.default.weight .lora_A .lora_a .lora_down.weight .lora.down.weight "
           "_lora.down.weight .lora_linear_layer.down.weight"},
    {Up, ".lora_B.weight .lora_B.default.weight .lora_B .lora_b .lora_up.weight .lora.up.weight _lora.up.weight "
         ".lora_linear_layer.up.weight"},
    {EmbeddingDown, ".lora_embedding_A .lora_embedding_A.default"},
    {EmbeddingUp, ".lora_embedding_B .lora_embedding_B.default"},
    {Core, ".lora_mid.weight"},
    {Lengths, ".lora_magnitude_vector .lora_magnitude_vector.weight .lora_magnitude_vector.default.weight .dora_scale"},
    {UpBias, ".lora_B.bias .lora_B.default.bias"},
    {TokenRows, ".token_adapter.trainable_tokens_delta .trainable_tokens_delta"},
    {Lengths, ".m", Style::Mlx},
    {Alpha, ".alpha", Style::Diffusion},
    {Difference, ".diff .w_norm", Style::Diffusion},
    {BiasDifference, ".diff_b .b_norm", Style::Diffusion},
});

/// The length of the first spelling that ends the name, or 0.
size_t endingIn(std::string_view name, const Ending& ending) {
    for (const std::string_view spelling : split(ending.spellings, ' ')) {
        if (name.size() > spelling.size() && name.ends_with(spelling))
            return spelling.size();
    }
    return 0;
}

/// Returns how often the step was there.
int removeStep(std::string& path, std::string_view step) {
    std::string kept;
    int count = 0;
    for (const std::string_view each : split(path, '.')) {
        if (each == step)
            ++count;
        else
            kept.append(kept.empty() ? "" : ".").append(each);
    }
    path = std::move(kept);
    return count;
}

Key wholeTensorKey(std::string_view name, Style style) {
    Key key{Whole, std::string(name)};
    if (style == Style::Diffusion) {
        constexpr std::string_view ending = ".set_weight";
        return name.ends_with(ending) ? Key{Whole, key.path.erase(name.size() - ending.size()) + ".weight"}
                                      : Key{Unknown, key.path};
    }
    if (name.contains(".lora_") || name.contains(".trainable_tokens_"))
        return {Unknown, key.path};
    removeStep(key.path, "token_adapter");
    const bool isWrapped = removeStep(key.path, "base_layer") > 0;
    removeStep(key.path, "modules_to_save");
    if (removeStep(key.path, "original_module") > 0)
        key.piece = Spare;
    else if (isWrapped && key.path.ends_with("weight"))
        key.piece = FrozenWhole;
    return key;
}

} // namespace

Key parseKey(std::string_view name, Style style) {
    if (name.starts_with(peftPrefix))
        name.remove_prefix(peftPrefix.size());
    for (const Ending& ending : endings) {
        if (const size_t length = ending.onlyIn.value_or(style) == style ? endingIn(name, ending) : 0; length > 0) {
            Key key{ending.piece, std::string(name.substr(0, name.size() - length))};
            key.depth = removeStep(key.path, "base_layer");
            return key;
        }
    }
    return wholeTensorKey(name, style);
}

bool isFactorName(std::string_view name) {
    const auto endsIt = [name](const Ending& ending) {
        return ending.piece <= EmbeddingUp && endingIn(name, ending) > 0;
    };
    return name.contains("lora") && std::ranges::any_of(endings, endsIt);
}

std::string_view otherMethodOf(std::string_view name) {
    return name.contains(".hada_") ? "LoHa" : name.contains(".lokr_") ? "LoKr" : "";
}

bool isOfDiffusionNetwork(std::string_view name) {
    return std::ranges::any_of(split("double_blocks single_blocks transformer_blocks joint_blocks down_blocks "
                                     "up_blocks input_blocks output_blocks .attn1. .to_q.",
                                     ' '),
                               [name](std::string_view word) { return name.contains(word); });
}

} // namespace ws::adapter
