#pragma once

#include "core/edit/edit.h"
#include "core/tokenizer/stored_templates.h"
#include "core/tokenizer/tokenizer.h"

/// What a tune did to the tokenizer of its base: new tokens, another end of text, another chat template.
namespace ws {

struct TokenizerChange {
    Tokenizer tuned;
    Tokenizer base;
    std::vector<uint64_t> newTokens; ///< ids at which the base has none, or only a reserved one
    bool isAnother = false;          ///< ordinary tokens differ, so the tune is not of this base
    bool lacksTokens = false;        ///< that have been added to the base
    uint64_t baseTokens = 0;         ///< without the padding at the end
    std::optional<uint64_t> newEnd;
    std::vector<ChatTemplate> newTemplates;
    std::vector<Companion> files; ///< the tuned tokenizer's, read, if a folder needs them
    QStringList otherRoles;       ///< such as "the PAD token"; they come only with those files
    bool splitsOtherwise = false; ///< by those files
    QString fault;                ///< a clause, if the tuned tokenizer cannot be read

    /// Reads both tokenizers, also from a server.
    static TokenizerChange between(const Model& tuned, const Model& base);

    bool isEmpty() const { return newTokens.empty() && !newEnd && newTemplates.empty() && fault.isEmpty(); }

    /// "2 new tokens (<a>, <b>) and the chat template"
    QString describe() const;

    /// A clause, or nothing. `rows` is what the model's embeddings have after the cast.
    QString whyNotCarried(const Model& model, uint64_t rows) const;

    void carryInto(Draft& draft) const;
};

/// Makes the model's settings and tokens agree with embeddings that have grown to `rows`.
void followGrownVocabulary(Draft& draft, uint64_t rows);

} // namespace ws
