#pragma once

#include <QString>

#include <string>
#include <string_view>

/// Bytes as text that a person can edit, and back again without loss.
namespace ws {

/// One line, in which a backslash, a control character and a byte that is not UTF-8 are escapes.
QString escapedLine(std::string_view bytes);

/// Throws at a backslash that starts no escape.
std::string unescapedLine(const QString& line);

/// Lines in which a backslash is itself, as a template needs. A byte that a text editor would drop or rewrite is
/// replaced by a stand-in character.
struct EditableLines {
    QString text;
    bool usesCrLf = false; ///< every line ended so, and `text` has only the line feeds

    static EditableLines of(std::string_view bytes);
    static bool isStandIn(QChar character);

    std::string bytes() const;
};

} // namespace ws
