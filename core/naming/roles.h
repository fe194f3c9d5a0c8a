#pragma once

#include "core/naming/identity.h"

#include <span>

/// The vocabulary of tensor names. identify() is its grammar.
namespace ws::roles {

/// The tower that a name's segments put it in, before its layer number is considered.
Tower towerOf(std::span<const std::string_view> segments, const ModelFacts& facts);

/// Whether a segment is "mtp", "mtp_layers" or the like.
bool namesMtp(std::string_view segment);

/// Whether a segment only wraps a model or a tower, as `model` and `vision_tower` do.
bool isWrapper(std::string_view segment);

struct Role {
    std::string_view name;
    Convention convention = Convention::Unknown;
};

/// The GGUF role of a module that is not named the GGUF way.
Role lookUp(const Identity& identity, const ModelFacts& facts);

Family familyOf(const Identity& identity);

} // namespace ws::roles
