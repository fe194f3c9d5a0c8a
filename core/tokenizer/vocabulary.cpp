#include "core/tokenizer/vocabulary.h"

#include "core/base/fingerprint.h"
#include "core/base/limits.h"
#include "core/formats/detect.h"

namespace ws {

ValuePtr vocabularyInJson(Json root) {
    std::vector<std::string> tokens;
    const auto put = [&](std::optional<uint64_t> id, std::string_view text) {
        if (!id || *id >= limits::tokens)
            return;
        tokens.resize(std::max<size_t>(tokens.size(), *id + 1));
        tokens[*id] = text;
    };
    // BPE and WordPiece map tokens to ids; Unigram lists [token, score] pairs.
    for (const Json entry : root["model"]["vocab"].children()) {
        if (const std::vector<Json> pair = entry.children(); !pair.empty())
            put(tokens.size(), pair.front().string());
        else
            put(entry.count(), entry.key());
    }
    for (const Json added : root["added_tokens"].children())
        put(added["id"].count(), added["content"].string());
    return tokens.empty() ? nullptr : Value::ofStrings(tokens);
}

ValuePtr vocabularyOf(const Model& model) {
    for (const auto& [key, value] : model.metadata().entries) {
        if (key == "tokenizer.ggml.tokens" && value->isArray)
            return value;
    }
    const Companion* tokenizer = model.findCompanion("tokenizer.json");
    if (!tokenizer)
        return nullptr;
    const auto json = attempt([&] {
        if (tokenizer->edited)
            return tokenizer->edited;
        const InputFile& file = *tokenizer->file;
        return file.isRemote() && file.size() > limits::unaskedTokenizerBytes ? nullptr : readJsonFile(file);
    });
    return json && *json ? vocabularyInJson((*json)->root()) : nullptr;
}

std::optional<size_t> idOfToken(const Value& tokens, std::string_view text) {
    for (size_t id = 0; id < tokens.size() && !text.empty(); ++id) {
        if (tokens.string(id) == text)
            return id;
    }
    return std::nullopt;
}

bool isByteLevel(const Value& tokens) {
    size_t marked = 0;
    for (size_t id = 0; id < tokens.size(); ++id)
        marked += tokens.string(id).starts_with("Ġ") ? 1 : 0;
    // Other large vocabularies have a few words that start with this letter.
    return marked > tokens.size() / 50;
}

bool isByteToken(std::string_view token) {
    return token.size() == 6 && token.starts_with("<0x") && token.ends_with('>');
}

std::string tokenText(std::string_view token, bool spellsBytes) {
    std::string text;
    if (!spellsBytes) {
        constexpr std::string_view spaceMark = "▁";
        text = token;
        for (size_t at = text.find(spaceMark); at != std::string::npos; at = text.find(spaceMark, at))
            text.replace(at, spaceMark.size(), " ");
        return text;
    }
    // Bytes that do not print take the letters from U+0100 on, in order.
    for (const QChar letter : QString::fromUtf8(token)) {
        const int moved = letter.unicode() - 0x100;
        if (moved > 67)
            return std::string(token);
        text += static_cast<char>(moved < 0 ? letter.unicode() : moved <= 32 ? moved : moved < 67 ? moved + 94 : 173);
    }
    return text;
}

std::string vocabularyFingerprint(const Value& tokens) {
    Fingerprint fingerprint;
    for (size_t id = 0; id < tokens.size(); ++id) {
        std::string token = tokenText(tokens.string(id), false);
        if (token.empty() || token == "[PAD" + std::to_string(id) + "]")
            continue;
        appendNumber(token, static_cast<uint32_t>(id));
        fingerprint.add(token);
    }
    return fingerprint.text();
}

} // namespace ws
