#include "core/naming/vocabulary.h"

#include "core/base/fingerprint.h"
#include "core/base/limits.h"
#include "core/formats/detect.h"

namespace ws {
namespace {

ValuePtr fromTokenizerJson(Json root) {
    std::vector<std::string> tokens;
    const auto put = [&](std::optional<uint64_t> id, std::string_view text) {
        if (!id || *id >= limits::jsonValues)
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

} // namespace

ValuePtr vocabularyOf(const Model& model) {
    for (const auto& [key, value] : model.metadata().entries) {
        if (key == "tokenizer.ggml.tokens" && value->isArray)
            return value;
    }
    const Companion* tokenizer = model.findCompanion("tokenizer.json");
    if (!tokenizer)
        return nullptr;
    const auto json = attempt([&] { return readJsonFile(*tokenizer->file); });
    return json ? fromTokenizerJson((*json)->root()) : nullptr;
}

std::string vocabularyFingerprint(const Value& tokens) {
    constexpr std::string_view spaceMark = "▁";
    Fingerprint fingerprint;
    for (size_t id = 0; id < tokens.size(); ++id) {
        std::string token(tokens.string(id));
        if (token.empty() || token == "[PAD" + std::to_string(id) + "]")
            continue;
        for (size_t at = token.find(spaceMark); at != std::string::npos; at = token.find(spaceMark, at))
            token.replace(at, spaceMark.size(), " ");
        appendNumber(token, static_cast<uint32_t>(id));
        fingerprint.add(token);
    }
    return fingerprint.text();
}

} // namespace ws
