#pragma once

#include "core/architectures/answer.h"
#include "core/architectures/outline_row.h"
#include "core/architectures/steps.h"

#include <optional>
#include <span>
#include <string>

/// The descriptions of architectures, as plain data. A `string_view` of several names separates them by spaces. Any
/// part may be left out, and is then unknown. docs/architecture.md says how to add one.
namespace ws {

class Translation;

/// One number of a model, as each format has it.
struct Setting {
    enum class Kind : uint8_t { Count, Real, Flag };

    std::string_view key;    ///< in GGUF, after "ARCHITECTURE."
    std::string_view fields; ///< in config.json; the first that is there counts, and a dot leads into an object
    Kind kind = Kind::Count;
};

/// A field of the config for which GGUF has no key, so that llama.cpp is right for only some of its values.
struct Assumption {
    std::string fields;
    std::string_view values;
};

/// How a config becomes GGUF keys.
struct ConfigRules {
    /// For some `model_type`s each, the JSON of what transformers assumes for the settings that a config omits. These
    /// are the types that the description knows in full.
    std::vector<std::pair<std::string_view, std::string_view>> defaults;

    std::vector<Setting> settings;
    std::vector<Assumption> assumptions;

    /// Works out the keys that are no plain copy. It sets those that the outline reads first, since it may throw.
    void (*translate)(Translation&) = nullptr;

    std::optional<std::string_view> defaultsFor(std::string_view modelType) const;
};

struct Architecture {
    struct Names {
        std::string_view gguf;       ///< the values of `general.architecture` that this describes
        std::string_view modelTypes; ///< those that become the first name, where the generated listing lacks them
        std::string_view siblings;   ///< other GGUF names that the same kind of checkpoint is converted to
    };

    /// What llama.cpp's loader and quantizer ask for. Modules go by their GGUF names.
    struct Constraints {
        Answer takesOwnHead = Answer::Unknown; ///< this and the next overrule the generated listing
        Answer tiesAbsentHead = Answer::Unknown;
        std::string_view f32Modules;       ///< besides those of all architectures
        std::string_view scaled;           ///< modules whose `.scale` is applied
        std::string_view scaledAfterBias;  ///< the same, but to the bias too
        std::string_view learnedScales;    ///< modules whose `.scale` is a parameter of the model
        std::string_view withoutAdapters;  ///< usual modules whose adapters llama.cpp ignores, or aborts on
        std::string_view unquantized;      ///< pieces of the names that llama-quantize leaves alone
        std::string_view eightBitsAtLeast; ///< pieces of the names that it takes no lower than Q8_0
        bool hasLeanMix = false;           ///< it spends fewer bits on the layers, and more on the head
        int64_t layersOf70B = 0;           ///< with this many, it spends more on the attention's values
        bool is70BOnlyWithSharedKeys = false;
    };

    /// How its Hugging Face checkpoints depart from a decoder with perhaps a tower and a projector.
    struct Structure {
        std::string_view head;      ///< the head's module, if that has an unusual name
        std::string_view telltales; ///< tensors that together show the architecture where no config does
        bool hasNoHead = false;
        bool encoderHears = false;         ///< its `encoder` is an audio tower
        bool isDualEncoder = false;        ///< it has towers, and no language model to project into
        bool hasProjectorPerTower = false; ///< `embed_vision` and `embed_audio`
        uint64_t unpredictedTokens = 0;    ///< rows that the embeddings have and the head lacks
    };

    /// Where its tokenizer is written otherwise than most.
    struct Tokens {
        std::string_view model;    ///< for `tokenizer.ggml.model`, where the tokenizer falls back on bytes
        std::string_view shown;    ///< special tokens that a chat's parser must see
        std::string_view turnEnds; ///< besides those that the folder names
        std::string_view start;    ///< the BOS token, if the folder names none
    };

    Names identity;
    ConfigRules config;
    std::optional<Outline> outline;
    std::optional<ConverterSteps> transforms;    ///< by llama.cpp's converter
    std::optional<ConverterSteps> mlxTransforms; ///< by MLX's, which also moves the channels of every kernel last
    Constraints constraints;
    Structure structure;
    Tokens tokens;
};

/// A kind of mmproj file: a vision or audio tower with its projector.
struct Projector {
    std::string_view types; ///< values of `clip.projector_type`
    std::optional<ConverterSteps> transforms;
    std::string_view modelTypes; ///< of the checkpoint or its tower, where they show the first type

    ConfigRules config; ///< of `vision_config`, with defaults by the checkpoint's own `model_type`
    std::optional<Outline> outline;
    std::string_view unused;    ///< the starts of modules that checkpoints carry and the model never runs
    std::string_view notInBf16; ///< pieces of the names that llama.cpp needs in F16 or F32, besides the patch kernel's
    std::pair<std::string_view, std::string_view> embeddedToken; ///< a tensor, and the token whose embedding it is
};

/// What one file in families/ gives.
struct Descriptions {
    std::vector<Architecture> architectures;
    std::vector<Projector> projectors;
};

/// Of all the files in families/. CMake writes this function.
std::span<const Descriptions> allDescriptions();

/// The description for a GGUF architecture name, or null.
const Architecture* findArchitecture(std::string_view name);

/// That of a config's outermost `model_type`; the usual one if there is no description.
const Architecture::Structure& structureOf(std::string_view modelType);

const Projector* findProjectorType(std::string_view type);

/// The projector type that a `model_type` shows, or nothing.
std::string_view projectorTypeOf(std::string_view modelType);

/// The GGUF name for a Hugging Face `model_type` or class, or for a GGUF name. Empty for one that we do not know.
std::string_view knownArchitectureName(std::string_view modelType);

/// The same, but one that we do not know comes back as it is.
std::string architectureName(std::string_view modelType);

/// Whether two such names show that their models are of different kinds. Case, `_` and `-` do not count, and an empty
/// name shows nothing.
bool architecturesDiffer(std::string_view a, std::string_view b);

/// Whether one of the space-separated `pieces` is in a tensor's name.
bool hasPiece(std::string_view pieces, std::string_view name);

/// What a projector file has for `general.architecture`, whichever model it belongs to.
constexpr std::string_view projectorArchitecture = "clip";

} // namespace ws
