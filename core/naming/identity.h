#pragma once

#include "core/naming/facts.h"

namespace ws {

/// Other is what lies outside the language model of a multimodal checkpoint, and is of no kind that we know.
enum class Tower : uint8_t { Text, Mtp, Vision, Audio, Projector, Other };

inline bool isOutsideDecoder(Tower tower) {
    return tower != Tower::Text && tower != Tower::Mtp;
}

/// Whose naming a tensor follows. That, and not the file around it, says how its values are laid out.
enum class Convention : uint8_t { Unknown, Gguf, HuggingFace, Meta };

enum class Family : uint8_t {
    LanguageModel,
    Embeddings,
    LmHead,
    Norms,
    Router,
    Mtp,
    VisionTower,
    AudioTower,
    Projector,
    Other
};

constexpr size_t familyCount = 10;

/// "language_model", as JSON has it.
std::string_view familyName(Family family);

/// "Language model"
QString familyTitle(Family family);

/// Other for the language model, whose tensors are of several families.
Family familyOfTower(Tower tower);

/// What a tensor's name says about its place in a model.
struct Identity {
    Tower tower = Tower::Text;
    Convention convention = Convention::Unknown;
    Family family = Family::Other;
    int layer = -1;
    int expert = -1;
    std::string stack;  ///< tells apart several runs of layers in one tower: "encoder", "double_blocks"
    std::string tail;   ///< the module's path after its layer, or after the wrappers around a model
    std::string role;   ///< the module's GGUF name, such as "attn_q"; empty if we know none
    std::string suffix; ///< "weight", "bias", "weight_scale", ...

    /// A word before a text layer's number that we do not know, and that may mark another run of layers than the main.
    std::string strangePrefix;
    bool isMlx = false; ///< named as in Hugging Face, and laid out as MLX has it

    /// Its values are the blocks of a packed weight, which run along the inputs however the plain weight is turned.
    bool isInBlocks = false;

    /// A linear module's weight is [out, in]. A bare parameter may lie either way.
    bool isOfModule = false;

    /// Of a stack of experts that lies beside another: whether the two together show it to be [experts, in, out].
    std::optional<bool> hasInputsFirst;

    bool isHead() const { return isOuter("output"); }
    bool isTokenEmbeddings() const { return isOuter("token_embd"); }

private:
    bool isOuter(std::string_view name) const {
        return tower == Tower::Text && layer < 0 && role == name && suffix == "weight";
    }
};

/// The type of the projector that a tower belongs to, or nothing.
const std::string& projectorTypeFor(Tower tower, const ModelFacts& facts);

/// What llama.cpp's converter does to a tower, or null if that is not known.
const ConverterSteps* ggufStepsIn(Tower tower, const ModelFacts& facts);

/// The same for MLX's converter.
const ConverterSteps* mlxStepsIn(Tower tower, const ModelFacts& facts);

/// Whether the name of a module with a weight matrix shows it to be a Linear, and not some class of the model's own.
bool isNamedLikeLinear(const Identity& identity);

Identity identify(std::string_view name, const ModelFacts& facts);

/// One for each of Model::tensors.
std::vector<Identity> identifyAll(const Model& model, const ModelFacts& facts);

} // namespace ws
