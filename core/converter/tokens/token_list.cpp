#include "core/converter/tokens/token_list.h"

#include "core/base/limits.h"
#include "core/base/parse_number.h"
#include "core/converter/tokens/sentence_piece.h"
#include "core/tokenizer/vocabulary.h"

namespace ws::converter {
namespace {

void putVocabulary(TokenList& list, Json vocabulary) {
    for (const Json entry : vocabulary.children()) {
        const uint64_t id = entry.count().value_or(largestSize);
        if (id < list.texts.size() && list.types[id] != TokenType::Unused)
            fail("The tokenizer gives the id %1 to both \"%2\" and \"%3\".", id, list.texts[id], entry.key());
        list.put(id, entry.key(), !list.isByteLevel && isByteToken(entry.key()) ? TokenType::Byte : TokenType::Normal);
    }
}

void addMerge(TokenList& list, std::string_view merge) {
    const size_t space = merge.find(' ', 1);
    if (space == std::string_view::npos)
        fail("The tokenizer’s merge \"%1\" is not two tokens.", merge);
    list.merges.emplace_back(merge.substr(0, space), merge.substr(space + 1));
}

TokenList fromTokenizerJson(Json root) {
    const Json model = root["model"];
    const auto isByteLevelStep = [](Json step) { return step["type"].string() == "ByteLevel"; };
    TokenList list{.isByteLevel = std::ranges::any_of(stepsOf(root["pre_tokenizer"]), isByteLevelStep)};
    // The oldest files do not name their kind.
    const std::string_view kind = model["type"].exists() ? model["type"].string() : "BPE";
    const bool marksWords =
        !model["continuing_subword_prefix"].string().empty() || !model["end_of_word_suffix"].string().empty();
    if (kind != "BPE" || marksWords || (!list.isByteLevel && model["byte_fallback"].boolean() != true))
        fail("tokenizer.json holds a %1 tokenizer of a kind that does not convert. Those that do are byte-level BPE, "
             "and BPE that falls back on bytes.",
             kind);
    if (!model["vocab"].isObject() || !model["merges"].isArray())
        fail("tokenizer.json lacks its vocabulary or its merges.");
    putVocabulary(list, model["vocab"]);
    for (const Json merge : model["merges"].children()) {
        if (const std::vector<Json> pair = merge.children(); pair.size() == 2)
            list.merges.emplace_back(pair[0].string(), pair[1].string());
        else
            addMerge(list, merge.string());
    }
    return list;
}

TokenList fromVocabularyAndMerges(FolderFiles& files) {
    if (!files.has("merges.txt"))
        fail("merges.txt is missing, and vocab.json is no tokenizer without it.");
    TokenList list{.isByteLevel = true, .mergeText = std::make_shared<std::string>(files.text("merges.txt"))};
    putVocabulary(list, files.json("vocab.json"));
    for (std::string_view line : split(*list.mergeText, '\n')) {
        line.remove_suffix(line.ends_with('\r') ? 1 : 0);
        if (!line.empty() && !line.starts_with("#version"))
            addMerge(list, line);
    }
    return list;
}

/// tokenizer.json has no scores and types. Those of tokenizer.model hold as long as nobody has changed the vocabulary.
void takeScoresFromPieces(TokenList& list, FolderFiles& files, Remarks& remarks) {
    Remarks unheeded;
    const TokenList pieces = readSentencePiece(files.text("tokenizer.model"), unheeded);
    const auto isAdded = [&](size_t id) { return list.added.contains(id); };
    bool isSame = true;
    for (size_t id = 0; id < std::max(pieces.texts.size(), list.texts.size()) && isSame; ++id)
        isSame = isAdded(id) ||
                 (id < std::min(pieces.texts.size(), list.texts.size()) && pieces.texts[id] == list.texts[id]);
    if (!isSame) {
        remarks.notices << msg("tokenizer.model has other tokens than tokenizer.json, and is left out.");
        return;
    }
    list.scores = pieces.scores;
    for (size_t id = 0; id < pieces.texts.size(); ++id)
        list.put(id, pieces.texts[id], pieces.types[id]);
}

AddedToken addedTokenOf(Json entry) {
    const auto isOn = [entry](std::string_view flag) { return entry[flag].boolean().value_or(false); };
    return {std::string(entry["content"].string()), isOn("special"), isOn("normalized"), isOn("rstrip"),
            isOn("lstrip") || isOn("single_word")};
}

/// The first file that speaks of an id decides.
std::map<uint64_t, AddedToken> addedTokensIn(FolderFiles& files, Remarks& remarks) {
    std::map<uint64_t, AddedToken> added;
    const auto add = [&](std::optional<uint64_t> id, const AddedToken& token, const char* file) {
        if (!id || token.text.empty())
            fail("%1 has an added token without an id or a text.", file);
        if (const AddedToken& known = added.try_emplace(*id, token).first->second; known.text != token.text)
            remarks.notices << msg("%1 calls token %2 \"%3\", but it stays \"%4\".", file, *id, token.text, known.text);
    };
    for (const Json entry : files.json("tokenizer.json")["added_tokens"].children())
        add(entry["id"].count(), addedTokenOf(entry), "tokenizer.json");
    for (const Json entry : files.json("tokenizer_config.json")["added_tokens_decoder"].children())
        add(parseNumber<uint64_t>(entry.key()), addedTokenOf(entry), "tokenizer_config.json");
    for (const Json entry : files.json("added_tokens.json").children())
        add(entry.count(), {std::string(entry.key())}, "added_tokens.json");
    return added;
}

} // namespace

void TokenList::put(uint64_t id, std::string_view text, TokenType type) {
    if (id >= limits::tokens)
        fail("The tokenizer gives \"%1\" an id that no model has.", text);
    if (id >= texts.size()) {
        texts.resize(id + 1);
        types.resize(id + 1, TokenType::Unused);
    }
    texts[id] = text;
    types[id] = type;
}

std::vector<Json> stepsOf(Json description) {
    if (description["type"].string() != "Sequence")
        return description.isObject() ? std::vector{description} : std::vector<Json>();
    std::vector<Json> steps;
    for (const char* list : {"normalizers", "pretokenizers", "processors"}) {
        for (const Json inner : description[list].children())
            std::ranges::copy(stepsOf(inner), std::back_inserter(steps));
    }
    return steps;
}

TokenList readTokenList(FolderFiles& files, Remarks& remarks) {
    const bool hasJson = files.has("tokenizer.json");
    if (!hasJson && !files.has("tokenizer.model") && !files.has("vocab.json"))
        fail("The tokenizer is missing: the folder has no tokenizer.json, tokenizer.model or vocab.json. Copy the "
             "tokenizer’s files from the model that this one was made of, and open it again. A tiktoken.model or "
             "tekken.json does not convert, and must be saved as tokenizer.json first.");
    TokenList list = hasJson                        ? fromTokenizerJson(files.json("tokenizer.json"))
                     : files.has("tokenizer.model") ? readSentencePiece(files.text("tokenizer.model"), remarks)
                                                    : fromVocabularyAndMerges(files);
    for (auto& [id, token] : addedTokensIn(files, remarks))
        list.added[id] = std::move(token);
    if (hasJson && !list.isByteLevel && files.has("tokenizer.model"))
        takeScoresFromPieces(list, files, remarks);
    return list;
}

} // namespace ws::converter
