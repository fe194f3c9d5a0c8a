#pragma once

#include "core/edit/keys/value_text.h"
#include "core/tokenizer/token_keys.h"

#include <span>

/// What llama.cpp b9222 makes of the GGUF keys that people edit.
namespace ws {

namespace keys {

constexpr std::string_view architecture = "general.architecture";

} // namespace keys

struct KnownKey {
    enum class Use : uint8_t {
        Describes, ///< for people; no type keeps the model from loading
        Setting,   ///< read if it is there
        Required,
        Sizing, ///< says how large the tensors are
    };

    std::string_view name; ///< one that starts with a dot follows the architecture
    KeyType type;
    Use use = Use::Setting;
    bool mayBePerLayer = false; ///< an array of 32-bit integers does too
};

/// Null for a key that we know nothing about.
const KnownKey* knownKey(std::string_view key);

/// The known keys that `metadata` lacks, as its architecture spells them.
QStringList absentKnownKeys(const Metadata& metadata);

/// A named value of an enumeration.
struct Choice {
    uint32_t number = 0;
    std::string_view name;
};

/// Empty unless the key, or each of its items, is an enumeration.
std::span<const Choice> choicesOf(std::string_view key);

/// Empty if the number has no name.
std::string_view choiceName(std::string_view key, std::optional<uint64_t> number);

} // namespace ws
