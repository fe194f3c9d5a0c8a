#pragma once

#include <string>
#include <string_view>

/// Tensor names as paths of modules, whatever their words mean.
namespace ws {

/// A name cut at its first number: "model.layers", 3 and "mlp.up_proj.weight".
struct NumberedName {
    std::string_view stem; ///< the whole name if it has no number
    int number = -1;
    std::string_view rest;
};

NumberedName cutAtNumber(std::string_view name);

/// Whether `name` is the module `path` or lies in it. Everything lies in the empty path.
bool isWithin(std::string_view name, std::string_view path);

/// "a.b" for "a.b.c", and nothing for "a".
std::string_view parentOf(std::string_view path);

/// "c" for "a.b.c".
std::string_view lastStepOf(std::string_view path);

/// The name of what lies in `from`, when that is moved to `to`.
std::string movedPath(std::string_view name, std::string_view from, std::string_view to);

/// transformers adds or drops a leading "model." as it loads, so paths are compared without it.
std::string_view withoutModel(std::string_view path);

} // namespace ws
