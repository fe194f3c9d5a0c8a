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

} // namespace

void checkVocabulary(const Checkpoint& checkpoint, Findings& findings) {
    const Model& model = *checkpoint.model;
    const std::optional<size_t> head = checkpoint.tying.head;
    const std::optional<size_t> embeddings = checkpoint.tying.embeddings;
    // Many checkpoints that are tied by default store a copy, and mean nothing by it.
    const bool isSaid = checkpoint.textSetting("tie_word_embeddings").exists();
    if (head && embeddings && isSaid && checkpoint.tying.isTied == Answer::Yes) {
        findings
            .say(Warning, "tied_head",
                 msg("The config says that the head is tied, yet a head is stored. Some loaders will ignore it."),
                 Family::LmHead)
            .tensors = {*head};
    }

    const bool isGguf = model.format == Format::Gguf;
    const ValuePtr tokens = vocabularyOf(model);
    if (tokens && !isGguf)
        checkTokenizerFile(*tokens, findings);
    const std::optional<uint64_t> declared =
        isGguf ? model.metadata().count(std::string(model.metadata().string("general.architecture")) + ".vocab_size")
               : checkpoint.textSetting("vocab_size").count();

    const auto rowsOf = [&](size_t position) {
        const Tensor& tensor = checkpoint.tensor(position);
        return tensor.data.shape.size() == 2 && tensor.whyOpaque.isEmpty() ? tensor.data.shape.front() : 0;
    };
    const uint64_t spareRows = structureOf(checkpoint.config()["model_type"].string()).unpredictedTokens;
    for (const std::optional<size_t> position : {embeddings, head}) {
        if (!position || rowsOf(*position) == 0)
            continue;
        const uint64_t rows = rowsOf(*position);
        const uint64_t spare = position == head ? 0 : spareRows;
        const auto warn = [&](const char* text, uint64_t other) {
            Finding& finding =
                findings.say(Warning, "vocabulary", msg(text, checkpoint.tensor(*position).name, rows, other),
                             checkpoint.identities[*position].family);
            finding.tensors = {*position};
            const bool areRowsSound = (!head || !embeddings || rowsOf(*head) == rowsOf(*embeddings)) &&
                                      spareRows == 0 &&
                                      (!tokens || (isGguf ? tokens->size() == rows : tokens->size() <= rows));
            if (declared && areRowsSound)
                finding.mends = {
                    {isGguf ? checkpoint.ggufKey("vocab_size") : checkpoint.pathOfTextSetting("vocab_size"),
                     std::to_string(rows)}};
        };
        // A Hugging Face model may pad its rows beyond its tokenizer, and a GGUF may not.
        if (declared && rows != *declared + spare && !findings.has("settings"))
            warn("%1 has %2 rows, but the vocabulary is declared as %3.", *declared);
        else if (tokens && (isGguf ? tokens->size() != rows : tokens->size() > rows + spareRows - spare))
            warn("%1 has %2 rows, but the tokenizer has %3 tokens.", tokens->size());
        else if (!declared && position == head && embeddings && rowsOf(*embeddings) > 0 && rowsOf(*embeddings) != rows)
            warn("%1 has %2 rows, but the embeddings have %3.", rowsOf(*embeddings));
    }
    if (embeddings && rowsOf(*embeddings) > 0)
        checkTokenIds(checkpoint, *embeddings, rowsOf(*embeddings), findings);
}

} // namespace ws::rules
