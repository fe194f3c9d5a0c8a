#pragma once

#include "core/architectures/translation.h"

/// The scaling of rotary embeddings, which a config has under `rope_parameters` or, in older ones, `rope_scaling`.
namespace ws::families {

/// The fields in which a config may give one parameter of the rotary embedding.
std::string ropeFields(std::string_view parameter);

/// How llama.cpp's code for an architecture departs from its usual YaRN.
enum class Yarn : uint8_t { Usual, Mistral, Latent };

/// Writes the keys and tables of the scaling, for heads of which `rotary` rows turn.
void translateRope(Translation& config, uint64_t rotary, Yarn yarn = Yarn::Usual);

/// The rows of a head that turn, where `partial_rotary_factor` is heeded.
uint64_t partlyRotary(const Translation& config);

/// M-RoPE, which shares those rows among time, height and width.
void translateRopeSections(Translation& config, std::vector<uint64_t> usual);

} // namespace ws::families
