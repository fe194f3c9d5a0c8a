#pragma once

#include <cstdint>

/// What a header may claim before it is refused. docs/formats.md lists these.
namespace ws::limits {

constexpr uint64_t tensors = 4'000'000;
constexpr uint64_t keys = 1'000'000;
constexpr uint64_t nameBytes = 65'535;
constexpr uint64_t rank = 64;
constexpr uint64_t nesting = 64;
constexpr uint64_t arrayItems = 64'000'000;
constexpr uint64_t nestedArrays = 1'000'000;
constexpr uint64_t alignment = 1 << 24;
constexpr uint64_t ggufHeaderBytes = 1 << 29;
constexpr uint64_t jsonBytes = 100'000'000;
constexpr uint64_t jsonValues = 16'000'000;
constexpr uint64_t npyHeaderBytes = 1 << 20;
constexpr uint64_t shards = 10'000;
constexpr uint64_t companionFiles = 2'000;

/// A few bytes can claim any number of these, and each one costs memory and time.
constexpr uint64_t tokens = 2'000'000;
constexpr uint64_t layers = 2'000;
constexpr uint64_t experts = 4'096;

/// What is fetched from a server without being asked for: a tensor, and a tokenizer.json for its fingerprint.
constexpr uint64_t unaskedDownloadBytes = 1 << 17;
constexpr uint64_t unaskedTokenizerBytes = 5 << 19;

} // namespace ws::limits
