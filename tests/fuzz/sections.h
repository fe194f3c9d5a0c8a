#pragma once

#include "tests/fuzz/memory_folder.h"
#include "tests/support/builders.h"

/// Several files as one input, in a form that survives mutation. A safetensors file seldom does: its header must agree
/// with its length, and each shape with its offsets.
namespace ws::fuzz {

/// A file's part of the input. Parts are simply joined.
std::string section(const std::string& name, const std::string& contents);

Files splitSections(std::string_view input);

/// Stands for a safetensors file: a line for each tensor's name, type and shape, and then the data.
std::string listing(const test::RawTensors& tensors);

/// For a listing. Most mutations would otherwise fall on values, which change nothing.
test::RawTensors withoutValues(test::RawTensors tensors);

/// Stands for a safetensors file whose length is always that of its header.
std::string withoutLength(const std::string& file);

/// The file that one of those two stands for. Anything else stands for itself.
std::string expanded(std::string_view contents);

} // namespace ws::fuzz
