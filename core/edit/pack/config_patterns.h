#pragma once

#include <string>
#include <vector>

/// Writing the patterns of a compressed-tensors config. A module has one path in the files, and often another in
/// transformers and a third in vLLM, which differ in what lies around the layers. So a pattern names as little of that
/// as tells its modules from the others, and holds the spellings of one module as alternatives, so that it is alive in
/// every loader.
namespace ws {

/// The paths that a module is known to have, the stored one first.
using Spellings = std::vector<std::string>;

enum class Coverage : uint8_t {
    Modules,     ///< just these
    WithContents ///< and all that they hold
};

/// Patterns that match `wanted` and none of `others`. Throws if the two cannot be told apart.
std::vector<std::string> patternsFor(const std::vector<Spellings>& wanted, const std::vector<Spellings>& others,
                                     Coverage coverage);

/// Each of `kept` as the outermost module around it that holds none of `packed`: a whole tower, say.
std::vector<Spellings> outermostOf(const std::vector<Spellings>& kept, const std::vector<Spellings>& packed);

} // namespace ws
