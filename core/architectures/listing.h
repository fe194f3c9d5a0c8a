#pragma once

#include "core/architectures/answer.h"

#include <span>
#include <string_view>
#include <vector>

/// What tools/generate_architectures.py reads in llama.cpp's source about each of its architectures.
namespace ws::listing {

struct Row {
    std::string_view name;
    Answer takesOwnHead = Answer::Unknown;
    Answer tiesAbsentHead = Answer::Unknown;
    std::string_view modelTypes;
    std::string_view classes; ///< as `architectures` in config.json has them
    std::string_view modules; ///< those that the converter may write, without layer and suffix
};

/// Sorted by name.
std::span<const Row> all();

/// Null for a name that llama.cpp does not know.
const Row* find(std::string_view name);

/// Whether ggml adds, multiplies by element or scans with this module's weight, in whichever architecture.
bool isUsedAsFloats(std::string_view module);

/// The values of `tokenizer.ggml.pre` that the newest llama.cpp loads.
std::vector<std::string_view> allSplittings();

} // namespace ws::listing
