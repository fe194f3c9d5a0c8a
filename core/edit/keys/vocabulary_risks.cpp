#include "core/edit/keys/vocabulary_risks.h"

#include "core/edit/keys/known_keys.h"
#include "core/formats/checks.h"
#include "core/formats/repeated_tokens.h"
#include "core/tokenizer/vocabulary.h"

#include <unordered_set>

namespace ws {
namespace {

/// Names each disagreement about the vocabulary's size.
QStringList sizeFaults(const Model& model) {
    const Metadata& metadata = model.metadata();
    const Value* tokens = metadata.find(keys::tokens);
    if (!tokens || !tokens->isArray)
        return {};
    const size_t count = tokens->size();
    QStringList faults;
    if (const TensorPtr embeddings = model.find("token_embd.weight");
        embeddings && embeddings->data.shape.size() == 2 && embeddings->data.shape.front() != count)
        faults << msg("The token count is %1, but token_embd.weight has %2 rows. llama.cpp refuses that.", count,
                      embeddings->data.shape.front());
    const std::string sizeKey = std::string(metadata.string(keys::architecture)) + ".vocab_size";
    if (const uint64_t declared = metadata.count(sizeKey).value_or(count); declared != count)
        faults << msg("The token count is %1, but %2 is %3. Programs that go by that key misread the model.", count,
                      sizeKey, declared);
    for (const std::string_view key : {keys::scores, keys::tokenTypes}) {
        if (const Value* array = metadata.find(key); array && array->size() != count)
            faults << msg("The token count is %1, but %2 has %3 items. llama.cpp needs one for each token.", count, key,
                          array->size());
    }
    for (const auto& [key, value] : metadata.entries) {
        const uint64_t id = holdsTokenId(key) && !value->isArray ? value->count().value_or(noToken) : noToken;
        if (id >= count && id != noToken)
            faults << msg("%1 is %2, outside the vocabulary of %3 tokens. llama.cpp would use its default instead.",
                          key, std::to_string(id), count);
    }
    return faults;
}

QStringList newRepeats(const Metadata& before, const Metadata& after) {
    std::vector<RepeatedToken> repeats = repeatedTokens(after);
    if (repeats.empty())
        return {};
    const std::vector<RepeatedToken> old = repeatedTokens(before);
    // The first of three twins may be renamed, and the other two are then no news.
    std::unordered_set<size_t> known;
    for (const auto& [first, second] : old)
        known.insert({first, second});
    std::erase_if(repeats, [&](const auto& pair) { return known.contains(pair.first) && known.contains(pair.second); });
    return repeats.empty() ? QStringList() : QStringList{repeatedTokensFault(after, repeats)};
}

/// SentencePiece spells what it has no token for as bytes, and finds those by their text.
QStringList lostByteTokens(const Value& tokens, const Value& old) {
    std::set<std::string_view> lost;
    for (size_t id = 0; id < old.size(); ++id) {
        if (isByteToken(old.string(id)) && !isSameItem(old, &tokens, id))
            lost.insert(old.string(id));
    }
    for (size_t id = 0; id < tokens.size() && !lost.empty(); ++id)
        lost.erase(tokens.string(id));
    if (lost.empty())
        return {};
    return {msg("The byte token %1 is gone. llama.cpp can abort on a text that needs it.", *lost.begin())};
}

QStringList falseByteTokens(const Value& tokens, const Value* oldTokens, const Value& types, const Value* oldTypes) {
    for (size_t id = 0; id < std::min(tokens.size(), types.size()); ++id) {
        const bool isUntouched = isSameItem(tokens, oldTokens, id) && isSameItem(types, oldTypes, id);
        if (!isUntouched && choiceName(keys::tokenTypes, types.count(id)) == "byte" && !isByteToken(tokens.string(id)))
            return {msg("Token %1 has the type byte, but \"%2\" is not of the form <0x41>. llama.cpp refuses it or "
                        "prints a wrong byte.",
                        std::to_string(id), tokens.string(id))};
    }
    return {};
}

} // namespace

QStringList vocabularyRisks(const Model& before, const Model& after) {
    QStringList risks = sizeFaults(after);
    for (const QString& old : sizeFaults(before))
        risks.removeAll(old);

    const Value* tokens = after.metadata().find(keys::tokens);
    const Value* oldTokens = before.metadata().find(keys::tokens);
    const Value* types = after.metadata().find(keys::tokenTypes);
    const Value* oldTypes = before.metadata().find(keys::tokenTypes);
    if (!tokens)
        return risks;
    if (tokens != oldTokens)
        risks += newRepeats(before.metadata(), after.metadata());
    if (tokens != oldTokens && oldTokens)
        risks += lostByteTokens(*tokens, *oldTokens);
    if (types && (tokens != oldTokens || types != oldTypes))
        risks += falseByteTokens(*tokens, oldTokens, *types, oldTypes);
    return risks;
}

} // namespace ws
