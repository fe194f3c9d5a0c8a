#include "core/formats/repeated_tokens.h"

#include "core/base/text.h"

#include <bit>

namespace ws {
namespace {

constexpr std::string_view tokenListKey = "tokenizer.ggml.tokens";

/// Every GGUF is checked as it opens, so the ids go into one flat table, and not into a set that allocates for each.
template <typename TextOf>
std::vector<RepeatedToken> repeatsAmong(size_t count, const TextOf& textOf) {
    // Hashing comes first, so that the second loop's reads of the table, which miss the cache, can overlap.
    std::vector<uint32_t> hashes(count);
    const size_t seed = QHashSeed::globalSeed();
    for (size_t id = 0; id < count; ++id) {
        const std::string_view text = textOf(id);
        hashes[id] = static_cast<uint32_t>(qHashBits(text.data(), text.size(), seed));
    }
    constexpr uint32_t vacant = std::numeric_limits<uint32_t>::max();
    std::vector<uint32_t> ids(std::bit_ceil(2 * count), vacant);
    const size_t mask = ids.size() - 1;
    std::vector<RepeatedToken> repeats;
    for (size_t id = 0; id < count; ++id) {
        size_t slot = hashes[id] & mask;
        while (ids[slot] != vacant && (hashes[ids[slot]] != hashes[id] || textOf(ids[slot]) != textOf(id)))
            slot = (slot + 1) & mask;
        if (ids[slot] == vacant)
            ids[slot] = static_cast<uint32_t>(id);
        else if (!textOf(id).empty())
            repeats.push_back({ids[slot], id});
    }
    return repeats;
}

std::string_view upToZeroByte(std::string_view text) {
    return text.substr(0, text.find('\0'));
}

/// The empty token to which llama.cpp gives this name.
std::optional<size_t> emptyTokenNamed(std::string_view name, const Value& tokens) {
    constexpr std::string_view start = "[EMPTY_";
    if (!name.starts_with(start))
        return std::nullopt;
    const size_t id = QByteArrayView(name.substr(start.size())).chopped(name.ends_with(']') ? 1 : 0).toULongLong();
    const bool isIts = id < tokens.size() && name == std::string(start) + std::to_string(id) + ']';
    return isIts && upToZeroByte(tokens.string(id)).empty() ? std::optional(id) : std::nullopt;
}

} // namespace

std::vector<RepeatedToken> repeatedTokens(const Value& tokens) {
    return repeatsAmong(tokens.size(), [&](size_t id) { return tokens.string(id); });
}

std::vector<RepeatedToken> repeatedTokens(const Metadata& keys) {
    const Value* tokens = keys.find(tokenListKey);
    if (!tokens || tokens->itemType != ValueType::String ||
        hasWord("none no_vocab", keys.string("tokenizer.ggml.model")))
        return {};
    const bool hasZeroBytes = tokens->bytes.contains('\0');
    const auto textOf = [&](size_t id) { return hasZeroBytes ? upToZeroByte(tokens->string(id)) : tokens->string(id); };
    std::vector<RepeatedToken> repeats = repeatsAmong(tokens->size(), textOf);
    const bool hasSuchNames = tokens->bytes.contains("[EMPTY_");
    for (size_t id = 0; hasSuchNames && id < tokens->size(); ++id) {
        if (const std::optional<size_t> empty = emptyTokenNamed(textOf(id), *tokens))
            repeats.push_back({*empty, id});
    }
    return repeats;
}

QString listOfRepeats(const Value& tokens, const std::vector<RepeatedToken>& repeats) {
    constexpr size_t mostListed = 3;
    constexpr size_t mostBytes = 60;
    QStringList pairs;
    for (const auto& [first, second] : repeats | std::views::take(mostListed))
        pairs << msg("%1 and %2 (\"%3\")", std::to_string(first), std::to_string(second),
                     tokens.string(second).substr(0, mostBytes));
    const QString list = pairs.join(", ");
    return repeats.size() > mostListed ? msg("%1 and %2 more", list, repeats.size() - mostListed) : list;
}

QString repeatedTokensFault(const Metadata& keys, const std::vector<RepeatedToken>& repeats) {
    if (repeats.empty())
        return {};
    const Value& tokens = *keys.find(tokenListKey);
    const bool looksDifferent = std::ranges::any_of(
        repeats, [&](const RepeatedToken& pair) { return tokens.string(pair.first) != tokens.string(pair.second); });
    return msg("llama.cpp aborts on a repeated token, and these ids have the same text: %1.",
               listOfRepeats(tokens, repeats)) +
           (looksDifferent ? ' ' + msg("It ends a token at a zero byte, and calls an empty one [EMPTY_id].") : "");
}

} // namespace ws
