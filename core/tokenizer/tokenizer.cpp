#include "core/tokenizer/tokenizer.h"

#include "core/formats/detect.h"
#include "core/tokenizer/token_keys.h"
#include "core/tokenizer/vocabulary.h"

#include <array>
#include <numeric>

namespace ws {
namespace {

using enum TokenType;

/// "EOS" from "eos", and "PAD" from "padding".
QString roleName(std::string_view word) {
    static const std::map<std::string_view, std::string_view> shortForms{
        {"unknown", "unk"}, {"padding", "pad"}, {"seperator", "sep"}};
    const auto found = shortForms.find(word);
    return displayText(found == shortForms.end() ? word : found->second).toUpper();
}

Tokenizer fromKeys(const Metadata& metadata) {
    static const std::map<std::string_view, const char*> kinds{
        {"llama", "SentencePiece"}, {"gpt2", "BPE"}, {"bert", "WordPiece"}, {"t5", "Unigram"}};
    const auto kind = kinds.find(metadata.string(keys::tokenizerModel));
    Tokenizer tokenizer{.kind =
                            displayText(kind == kinds.end() ? metadata.string(keys::tokenizerModel) : kind->second)};
    for (const auto& [key, value] : metadata.entries | std::views::reverse) {
        if (key == keys::tokens && value->isArray && value->itemType == ValueType::String)
            tokenizer.tokens = value;
        else if (key == keys::tokenTypes && value->isArray)
            tokenizer.types = value;
        else if (key == keys::scores && value->isArray)
            tokenizer.scores = value;
        else if (const auto id = holdsTokenId(key) ? value->count() : std::nullopt) {
            const std::string_view name = split(key, '.').back();
            tokenizer.roles[*id].prepend(roleName(name.substr(0, name.rfind("_token_id"))));
        }
    }
    return tokenizer;
}

ValuePtr typesInJson(Json root, const Value& tokens) {
    const bool hasBytes = root["model"]["byte_fallback"].boolean().value_or(false);
    const Json model = root["model"];
    const std::string_view unknown = model["unk_token"].string();
    const std::optional<uint64_t> unknownId = model["unk_id"].count();
    auto types = std::make_shared<Value>(Value{.itemType = ValueType::U8, .isArray = true});
    for (size_t id = 0; id < tokens.size(); ++id) {
        const std::string_view token = tokens.string(id);
        const TokenType type = token.empty()                         ? Unused
                               : token == unknown || id == unknownId ? Unknown
                               : hasBytes && isByteToken(token)      ? Byte
                                                                     : Normal;
        appendNumber(types->bytes, type);
    }
    for (const Json added : root["added_tokens"].children()) {
        const uint64_t id = added["id"].count().value_or(tokens.size());
        if (id < tokens.size() && types->count(id) != std::to_underlying(Unknown))
            store(added["special"].boolean().value_or(false) ? Control : UserDefined, &types->bytes[id]);
    }
    return types;
}

/// Only Unigram has scores, in its [token, score] pairs.
ValuePtr scoresInJson(Json vocabulary) {
    if (!vocabulary.isArray())
        return nullptr;
    auto scores = std::make_shared<Value>(Value{.itemType = ValueType::F64, .isArray = true});
    for (const Json entry : vocabulary.children()) {
        const std::vector<Json> pair = entry.children();
        appendNumber(scores->bytes, pair.empty() ? 0 : pair.back().number().value_or(0));
    }
    return scores;
}

JsonPtr readIfThere(const Model& model, const char* name) {
    const Companion* file = model.findCompanion(name);
    return file ? attempt([&] { return readJsonFile(*file); }).value_or(nullptr) : nullptr;
}

std::map<uint64_t, QStringList> rolesInFolder(const Model& model, const Value& tokens) {
    std::array files{readIfThere(model, "special_tokens_map.json"), readIfThere(model, "tokenizer_config.json")};
    // transformers prefers the map, unless the config is of the newer kind that lists the added tokens.
    if (files.back() && files.back()->root()["added_tokens_decoder"].exists())
        std::ranges::reverse(files);
    std::map<uint64_t, QStringList> roles;
    for (const std::string role : {"bos", "eos", "unk", "sep", "pad", "cls", "mask"}) {
        for (const JsonPtr& file : files) {
            const Json entry = file ? file->root()[role + "_token"] : Json();
            if (const auto id = idOfToken(tokens, (entry.isObject() ? entry["content"] : entry).string())) {
                roles[*id] << roleName(role);
                break;
            }
        }
    }
    return roles;
}

Tokenizer fromJsonFile(const Companion& file) {
    const JsonPtr json = readJsonFile(file);
    const Json root = json->root();
    Tokenizer tokenizer{.tokens = vocabularyInJson(root),
                        .kind = displayText(root["model"]["type"].string()),
                        .file = file.file,
                        .edited = file.edited};
    if (!tokenizer.tokens)
        return tokenizer;
    tokenizer.types = typesInJson(root, *tokenizer.tokens);
    tokenizer.scores = scoresInJson(root["model"]["vocab"]);
    return tokenizer;
}

char folded(char letter) {
    return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
}

/// The inverse of tokenText() for a byte-level vocabulary.
std::string spelledAsLetters(std::string_view bytes) {
    constexpr char16_t lastLetter = 0x143;
    std::array<std::string, 256> letters;
    for (char16_t code = '!'; code <= lastLetter; ++code) {
        const std::string letter = QString(QChar(code)).toStdString();
        letters[static_cast<uint8_t>(tokenText(letter, true).front())] = letter;
    }
    std::string text;
    for (const char byte : bytes)
        text += letters[static_cast<uint8_t>(byte)];
    return text;
}

} // namespace

Tokenizer Tokenizer::of(const Model& model, const Tokenizer& earlier) {
    const Companion* json = model.findCompanion("tokenizer.json");
    const bool isRead = json && json->file == earlier.file && json->edited == earlier.edited;
    Tokenizer tokenizer = isRead ? earlier : json ? fromJsonFile(*json) : fromKeys(model.metadata());
    if (!isRead)
        tokenizer.isByteLevel = tokenizer.tokens && ws::isByteLevel(*tokenizer.tokens);
    if (json && tokenizer.tokens)
        tokenizer.roles = rolesInFolder(model, *tokenizer.tokens);
    return tokenizer;
}

QStringList Tokenizer::rolesOf(size_t id) const {
    const auto found = roles.find(id);
    return found == roles.end() ? QStringList() : found->second;
}

bool Tokenizer::differsFrom(const Tokenizer& original, size_t id) const {
    if (rolesOf(id) != original.rolesOf(id))
        return true;
    return std::ranges::any_of(std::array{&Tokenizer::tokens, &Tokenizer::types, &Tokenizer::scores}, [&](auto column) {
        const ValuePtr& values = this->*column;
        return values && values != original.*column && id < values->size() &&
               !isSameItem(*values, (original.*column).get(), id);
    });
}

std::string Tokenizer::meaningOf(size_t id) const {
    const std::string_view token = tokens->string(id);
    const uint64_t type = typeOf(id).value_or(std::to_underlying(Normal));
    if (type == std::to_underlying(Byte) && isByteToken(token))
        return QByteArray::fromHex(QByteArray(token.data() + 3, 2)).toStdString();
    return type == std::to_underlying(Normal) ? tokenText(token, isByteLevel) : std::string(token);
}

std::vector<uint32_t> Tokenizer::search(const QString& query) const {
    std::vector<uint32_t> first;
    if (query.isEmpty() || !tokens) {
        first.resize(size());
        std::iota(first.begin(), first.end(), 0);
        return first;
    }
    const std::string typed = query.toStdString();
    const std::set<std::string> spellings{typed, isByteLevel ? spelledAsLetters(typed)
                                                             : QString(query).replace(' ', "▁").toStdString()};
    bool isNumber = false;
    const uint number = query.toUInt(&isNumber);
    if (isNumber && number < size())
        first.push_back(number);
    for (const auto& [id, names] : roles) {
        if (id < size() && names.contains(query, Qt::CaseInsensitive))
            first.push_back(static_cast<uint32_t>(id));
    }

    const std::set<uint32_t> named(first.begin(), first.end());
    std::vector<uint32_t> rest;
    for (uint32_t id = 0; id < size(); ++id) {
        const std::string_view token = tokens->string(id);
        const auto isInToken = [token](const std::string& text) {
            return !std::ranges::search(token, text, {}, folded, folded).empty();
        };
        if (std::ranges::any_of(spellings, isInToken) && !named.contains(id))
            (std::ranges::find(spellings, token) != spellings.end() ? first : rest).push_back(id);
    }
    first.insert(first.end(), rest.begin(), rest.end());
    return first;
}

} // namespace ws
