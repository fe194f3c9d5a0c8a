#include "core/audit/rules.h"
#include "core/formats/repeated_tokens.h"
#include "core/tokenizer/vocabulary.h"

namespace ws::rules {
namespace {

void checkTokenIds(const Checkpoint& checkpoint, size_t embeddings, uint64_t rows, Findings& findings) {
    for (const Json section : {checkpoint.config(), checkpoint.config()["text_config"]}) {
        for (const Json setting : section.children()) {
            const std::string_view key = setting.key();
            // Opening the model has held these against the vocabulary beside them.
            const bool isChecked =
                section["vocab_size"].exists() && hasWord("bos_token_id eos_token_id pad_token_id", key);
            if (isChecked || !(key.ends_with("_token_id") || key.ends_with("_token_index")))
                continue;
            for (const Json id : setting.isArray() ? setting.children() : std::vector{setting}) {
                if (id.count().value_or(0) >= rows)
                    findings
                        .say(Warning, "vocabulary",
                             msg("%1 is %2, but the embeddings have only %3 rows.", key, id.raw(), rows),
                             Family::Embeddings)
                        .tensors = {embeddings};
            }
        }
    }
}

/// Opening a GGUF has checked its tokens already.
void checkTokenizerFile(const Value& tokens, Findings& findings) {
    if (const std::vector<RepeatedToken> repeats = repeatedTokens(tokens); !repeats.empty())
        findings.say(Warning, "vocabulary",
                     msg("A text gives only one id of a repeated token, and in tokenizer.json these ids have the same "
                         "text: %1.",
                         listOfRepeats(tokens, repeats)));
}

void checkTiedHead(const Checkpoint& checkpoint, Findings& findings) {
    const Tying& tying = checkpoint.tying;
    // Many checkpoints that are tied by default store a copy, and mean nothing by it.
    const bool isSaid = checkpoint.textSetting("tie_word_embeddings").exists();
    if (tying.head && tying.embeddings && isSaid && tying.isTied == Answer::Yes) {
        findings
            .say(Warning, "tied_head",
                 msg("The config says that the head is tied, yet a head is stored. Some loaders will ignore it."),
                 Family::LmHead)
            .tensors = {*tying.head};
    }
}

/// Zero if there is no such matrix.
uint64_t rowsOf(const Checkpoint& checkpoint, std::optional<size_t> position) {
    const Tensor* tensor = position ? &checkpoint.tensor(*position) : nullptr;
    return tensor && tensor->data.shape.size() == 2 && tensor->whyOpaque.isEmpty() ? tensor->data.shape.front() : 0;
}

/// Of the embeddings or the head.
void checkRows(const Checkpoint& checkpoint, size_t position, const Value* tokens, Findings& findings) {
    const Tying& tying = checkpoint.tying;
    const bool isGguf = checkpoint.model->format == Format::Gguf;
    const std::string key = isGguf ? checkpoint.ggufKey("vocab_size") : checkpoint.pathOfTextSetting("vocab_size");
    const std::optional<uint64_t> declared =
        isGguf ? checkpoint.model->metadata().count(key) : checkpoint.textSetting("vocab_size").count();
    const uint64_t rows = rowsOf(checkpoint, position);
    const uint64_t embedded = rowsOf(checkpoint, tying.embeddings);
    const uint64_t spareRows = structureOf(checkpoint.config()["model_type"].string()).unpredictedTokens;
    const uint64_t spare = position == tying.head ? 0 : spareRows;
    // A Hugging Face model may pad its rows beyond its tokenizer, and a GGUF may not.
    const bool fitsTokens = !tokens || (isGguf ? tokens->size() == rows : tokens->size() <= rows + spareRows - spare);
    const bool doBothAgree = !tying.head || !tying.embeddings || rowsOf(checkpoint, tying.head) == embedded;

    const auto warn = [&](const char* text, uint64_t other) {
        Finding& finding = findings.say(Warning, "vocabulary", msg(text, checkpoint.tensor(position).name, rows, other),
                                        checkpoint.identities[position].family);
        finding.tensors = {position};
        if (declared && doBothAgree && spareRows == 0 && fitsTokens)
            finding.mends = {{key, std::to_string(rows)}};
    };
    if (declared && rows != *declared + spare && !findings.has("settings") && !checkpoint.hasOtherVocabularyOf(rows))
        warn("%1 has %2 rows, but the vocabulary is declared as %3.", *declared);
    else if (!fitsTokens)
        warn("%1 has %2 rows, but the tokenizer has %3 tokens.", tokens->size());
    else if (!declared && embedded > 0 && embedded != rows)
        warn("%1 has %2 rows, but the embeddings have %3.", embedded);
}

} // namespace

void checkVocabulary(const Checkpoint& checkpoint, Findings& findings) {
    checkTiedHead(checkpoint, findings);
    const ValuePtr tokens = vocabularyOf(*checkpoint.model);
    if (tokens && checkpoint.model->format != Format::Gguf)
        checkTokenizerFile(*tokens, findings);
    const std::optional<size_t> embeddings = checkpoint.tying.embeddings;
    for (const std::optional<size_t> position : {embeddings, checkpoint.tying.head}) {
        if (position && rowsOf(checkpoint, position) > 0)
            checkRows(checkpoint, *position, tokens.get(), findings);
    }
    if (embeddings && rowsOf(checkpoint, embeddings) > 0)
        checkTokenIds(checkpoint, *embeddings, rowsOf(checkpoint, embeddings), findings);
}

} // namespace ws::rules
