#include "core/analysis/difference_topics.h"
#include "core/base/limits.h"
#include "core/formats/detect.h"
#include "core/tokenizer/stored_templates.h"
#include "core/tokenizer/token_keys.h"
#include "core/tokenizer/tokenizer.h"
#include "core/tokenizer/vocabulary.h"

namespace ws {
namespace {

/// All that one model says about its tokens.
struct TokenSide {
    Tokenizer tokenizer;
    JsonPtr json; ///< tokenizer.json, or null for a GGUF
    std::vector<std::string> merges;

    /// Null where there is no token. Across formats, the padding that a converter adds is none.
    std::optional<std::string_view> token(size_t id, bool crossesFormats) const {
        const std::string_view text = tokenizer.tokens->string(id);
        const bool isPadding = crossesFormats && text.starts_with("[PAD") && text == "[PAD" + std::to_string(id) + "]";
        return text.empty() || isPadding ? std::nullopt : std::optional(text);
    }
};

/// As GGUF has it: the two parts with a space between them, and "Ġ" for a space in a part.
std::string mergeText(Json merge) {
    std::string text(merge.string());
    for (const Json part : merge.children()) {
        text += text.empty() ? "" : " ";
        for (const char letter : part.string())
            text += letter == ' ' ? std::string_view("Ġ") : std::string_view(&letter, 1);
    }
    return text;
}

TokenSide tokenSideOf(const Model& model) {
    const Companion* file = model.findCompanion("tokenizer.json");
    if (file && file->file->isRemote() && file->file->size() > limits::unaskedTokenizerBytes &&
        !runningJob().mayDownload)
        fail("The tokenizer of %1 is on a server, and its %2 are not downloaded.", model.label(),
             formatBytes(file->file->size()));
    TokenSide side{Tokenizer::of(model, {}), file ? readJsonFile(*file) : nullptr};
    if (!side.tokenizer.tokens)
        fail(file || model.format == Format::Gguf ? "%1 has no tokens." : "%1 has no tokenizer.json.", model.label());
    if (side.json) {
        std::ranges::transform(side.json->root()["model"]["merges"].children(), std::back_inserter(side.merges),
                               mergeText);
    } else if (const Value* merges = model.metadata().find(keys::merges)) {
        for (size_t rank = 0; rank < merges->ends.size(); ++rank)
            side.merges.emplace_back(merges->string(rank));
    }
    return side;
}

/// A converter takes a role from config.json too, and leaves out those that llama.cpp has no use for.
void compareRoles(const TokenSide& ours, const TokenSide& theirs, bool crossesFormats, DifferenceList& list) {
    std::map<QString, std::array<std::optional<uint64_t>, 2>> ids;
    for (const TokenSide* side : {&ours, &theirs}) {
        for (const auto& [id, roles] : side->tokenizer.roles) {
            for (const QString& role : roles)
                ids[role][side == &ours ? 0 : 1] = id;
        }
    }
    const auto describe = [](const TokenSide& side, std::optional<uint64_t> id) -> std::optional<std::string> {
        if (!id)
            return std::nullopt;
        return std::to_string(*id) + ' ' + std::string(side.token(*id, false).value_or("(no such token)"));
    };
    QStringList oneSided;
    for (const auto& [role, both] : ids) {
        const bool isNeeded = both[ours.json ? 0 : 1] && hasWord("BOS EOS PAD", role.toStdString());
        if (crossesFormats && !(both[0] && both[1]) && !isNeeded)
            oneSided << role;
        else if (both[0] != both[1])
            list.add({msg("%1 token", role), describe(ours, both[0]), describe(theirs, both[1])});
    }
    if (!oneSided.isEmpty())
        list.notes << msg("Only one side names these special tokens: %1.", formatList(oneSided, oneSided.size()));
}

/// A tokenizer's merges are one ranking, in which a single insertion moves all the rest.
void compareMerges(const TokenSide& ours, const TokenSide& theirs, DifferenceList& list) {
    const size_t rank = std::ranges::mismatch(ours.merges, theirs.merges).in1 - ours.merges.begin();
    const auto at = [rank](const TokenSide& side) {
        return rank < side.merges.size() ? std::optional(side.merges[rank]) : std::nullopt;
    };
    list.add({msg("Number of merges"), std::to_string(ours.merges.size()), std::to_string(theirs.merges.size())});
    list.add({msg("Merge %1, the first that differs", QString::number(rank)), at(ours), at(theirs)});
}

void compareTexts(const TokenSide& ours, const TokenSide& theirs, bool crossesFormats, DifferenceList& list) {
    for (size_t id = 0; id < std::max(ours.tokenizer.size(), theirs.tokenizer.size()); ++id) {
        const auto a = ours.token(id, crossesFormats);
        const auto b = theirs.token(id, crossesFormats);
        // A converter spells the spaces of added tokens as spaces.
        if (a != b && !(crossesFormats && a && b && tokenText(*a, false) == tokenText(*b, false)))
            list.add(
                {msg("Token %1", QString::number(id)), std::optional<std::string>(a), std::optional<std::string>(b)});
    }
}

std::string tokenTypeText(const Value& types, size_t id) {
    constexpr std::array names{"undefined", "normal", "unknown", "control", "user_defined", "unused", "byte"};
    const uint64_t type = types.count(id).value_or(names.size());
    return type < names.size() ? names[type] : types.numberText(id);
}

/// The types or the scores, of the tokens that both sides have.
void compareColumn(const TokenSide& ours, const TokenSide& theirs, ValuePtr Tokenizer::* column, DifferenceList& list) {
    const bool isTypes = column == &Tokenizer::types;
    const Value* a = (ours.tokenizer.*column).get();
    const Value* b = (theirs.tokenizer.*column).get();
    if (!a || !b) {
        const auto sizeOf = [](const Value* values) { return std::to_string(values ? values->size() : 0); };
        list.add({msg(isTypes ? "Number of types" : "Number of scores"), sizeOf(a), sizeOf(b)});
        return;
    }
    for (size_t id = 0; id < std::min(ours.tokenizer.size(), theirs.tokenizer.size()); ++id) {
        if (isSameItem(*a, b, id) || ours.token(id, false) != theirs.token(id, false))
            continue;
        const auto textIn = [&](const Value& values) -> std::optional<std::string> {
            if (id >= values.size())
                return std::nullopt;
            return isTypes ? tokenTypeText(values, id) : values.numberText(id);
        };
        list.add({msg(isTypes ? "Type of token %1, %2" : "Score of token %1, %2", QString::number(id),
                      ours.token(id, false).value_or("")),
                  textIn(*a), textIn(*b)});
    }
}

/// The rest have rows of their own.
bool isTokenizerKey(std::string_view key) {
    constexpr std::array columns{keys::tokens, keys::tokenTypes, keys::scores, keys::merges};
    return key.starts_with("tokenizer.") && std::ranges::count(columns, key) == 0 && !holdsTokenId(key) &&
           !isTemplateKey(key) && key != "tokenizer.chat_templates";
}

bool isTokenizerSetting(std::string_view path) {
    return !hasWord("model.vocab model.merges added_tokens added_tokens_decoder chat_template bos_token eos_token "
                    "unk_token sep_token pad_token cls_token mask_token",
                    path);
}

/// What an added token takes from the text around it.
void compareAddedTokens(Json ours, Json theirs, DifferenceList& list) {
    std::unordered_map<std::string_view, Json> others;
    for (const Json token : theirs["added_tokens"].children())
        others[token["content"].string()] = token;
    const auto isSwitch = [](std::string_view key) { return !hasWord("id special", key); };
    for (const Json token : ours["added_tokens"].children()) {
        if (const auto other = others.find(token["content"].string()); other != others.end() && token.isObject())
            compareJson(token, other->second, "tokenizer.json: " + QString::fromUtf8(other->first), isSwitch, list);
    }
}

} // namespace

void compareTokens(const Model& model, const Model& reference, DifferenceList& list) {
    const TokenSide ours = tokenSideOf(model);
    const TokenSide theirs = tokenSideOf(reference);
    const bool crossesFormats = !ours.json != !theirs.json;
    compareRoles(ours, theirs, crossesFormats, list);
    if (crossesFormats) {
        list.notes << msg("Across formats, the tokens’ types and scores and the rules for splitting text are not "
                          "compared.");
    } else if (ours.json) {
        compareJson(ours.json->root(), theirs.json->root(), "tokenizer.json", isTokenizerSetting, list);
        compareAddedTokens(ours.json->root(), theirs.json->root(), list);
        compareJsonFiles(model, reference, "tokenizer_config.json", isTokenizerSetting, list);
    } else {
        compareKeys(model.metadata(), reference.metadata(), isTokenizerKey, list);
    }
    // A GGUF that was converted from a SentencePiece model has scores instead.
    if (crossesFormats && ours.merges.empty() != theirs.merges.empty())
        list.notes << msg("Only one side has merges.");
    else
        compareMerges(ours, theirs, list);
    compareTexts(ours, theirs, crossesFormats, list);
    if (!crossesFormats) {
        compareColumn(ours, theirs, &Tokenizer::types, list);
        compareColumn(ours, theirs, &Tokenizer::scores, list);
    }
}

} // namespace ws
