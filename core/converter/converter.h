#pragma once

#include "core/edit/quantize/quantize.h"

/// From a Hugging Face folder to a GGUF that llama.cpp runs. docs/converting.md has the rules.
namespace ws {

struct ConverterOptions {
    bool withProjector = true; ///< whether a vision tower becomes an mmproj file
    std::string splitting;     ///< for `tokenizer.ggml.pre`, in place of what the tokenizer describes

    bool operator==(const ConverterOptions&) const = default;
};

/// Why this is not the kind of thing that converts, or nothing. It reads no file, and so says nothing of what is in
/// them.
QString whyNotConvertible(const Model& model);

/// Whether a conversion has a vision tower to write or to leave out.
bool hasVisionTower(const Model& folder);

/// What a conversion starts from: the source's name, place and input files, with no keys and no tensors.
Model emptyConversionOf(const Model& source);

/// The folder as a GGUF in its own precision, with any mmproj in Model::converted. It reads the tokenizer, also from a
/// server, and no weights. Throws with every reason why it cannot be done.
Edit convertToGguf(const Model& folder, const ConverterOptions& options);

/// One plan for that conversion and the quantization of its result. A null `projectorPreset` keeps the mmproj as it is,
/// unless the recipe quantizes towers.
QuantPlan planConversion(const Model& folder, const Edit& converted, const QuantRecipe& recipe,
                         const Preset* projectorPreset, const ImportanceMatrix* importance);

} // namespace ws
