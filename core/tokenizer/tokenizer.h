#pragma once

#include "core/model/model.h"

#include <map>

namespace ws {

/// A model's tokens and what is known of each, from GGUF keys or tokenizer.json.
struct Tokenizer {
    ValuePtr tokens; ///< null if the model has none
    ValuePtr types;  ///< numbered as GGUF numbers them; may be null or short, as may the scores
    ValuePtr scores;
    std::map<uint64_t, QStringList> roles; ///< "BOS", "EOS" and so on, by id
    QString kind;                          ///< "BPE"
    bool isByteLevel = false;
    FilePtr file;   ///< tokenizer.json, or null for a GGUF
    JsonPtr edited; ///< what a pending change has put in its place

    /// Reads the folder's files, but not a tokenizer.json that `earlier` came from. Throws if that is damaged.
    static Tokenizer of(const Model& model, const Tokenizer& earlier);

    size_t size() const { return tokens ? tokens->size() : 0; }
    std::optional<uint64_t> typeOf(size_t id) const { return types ? types->count(id) : std::nullopt; }
    QStringList rolesOf(size_t id) const;

    /// Whether the token's text, type, score or role is another in `original`.
    bool differsFrom(const Tokenizer& original, size_t id) const;

    /// The text that the token puts out.
    std::string meaningOf(size_t id) const;

    /// The ids of the tokens that hold `query`, as it is stored or as it reads, ignoring the case of ASCII letters.
    /// The token with that id or role, and those that are the query and no more, come first.
    std::vector<uint32_t> search(const QString& query) const;
};

} // namespace ws
