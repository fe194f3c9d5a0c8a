#pragma once

#include "core/codec/coding.h"
#include "core/model/shape.h"

#include <QString>

/// The schemes that a checkpoint can be quantized to. Each is a Type, so that recipes, rules and plans serve for both
/// kinds of quantizing.
namespace ws {

struct PackScheme {
    TypeInfo type;
    Coding::Codes codes;
    uint64_t rows; ///< that share a scale
    uint64_t columns;
    std::string_view otherNames; ///< compressed-tensors' own
    std::string_view format;     ///< as the quantization config names it
    const char* advice;

    /// Loaders hold a float scale in the model's own type, so any finer one would be rounded.
    Coding codingFor(Type modelType) const;

    /// Why a matrix does not fit, as a clause, or nothing. One that `isJoined` has another's rows put below its own.
    QString whyUnfit(const Shape& shape, bool isJoined) const;
};

std::span<const PackScheme> packSchemes();

/// `type` is that of one of them.
const PackScheme& packSchemeOf(Type type);

/// By a name that a user typed, or null.
Type findScheme(std::string_view name);

/// The same, but it throws with the names that there are.
Type parseScheme(std::string_view name);

} // namespace ws
