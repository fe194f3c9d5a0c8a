#pragma once

#include "core/model/model.h"

namespace ws {

/// One line of the Metadata page.
struct KeyRow {
    enum class Origin : uint8_t { Key, TemplateFile, Config };
    enum class State : uint8_t { Same, Changed, Added, Removed };

    Origin origin = Origin::Key;
    std::string key;
    QString type; ///< or the file that the row comes from
    ValuePtr value;
    QString meaning; ///< an enumeration's name, or an id's token
    State state = State::Same;
    ValuePtr original;
    std::string json; ///< a setting as its file spells it

    bool isSameRow(const KeyRow& other) const {
        return origin == other.origin && key == other.key && (origin == Origin::Key || type == other.type);
    }
    bool isChatTemplate() const;

    /// The value on one line, with its meaning.
    QString summary() const;
};

/// The keys, a folder's chat templates and its settings, as far as they hold `filter`. A key that only
/// `original` has keeps its place. This reads the folder's small files.
std::vector<KeyRow> keyRowsOf(const Model& model, const Model& original, const QString& filter);

} // namespace ws
