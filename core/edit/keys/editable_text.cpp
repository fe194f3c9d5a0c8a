#include "core/edit/keys/editable_text.h"

#include "core/base/error.h"

#include <QRegularExpression>

namespace ws {
namespace {

/// Control characters stand in as their pictures, such as "␍", and other bytes as characters for private use.
constexpr char16_t controlPictures = 0x2400;
constexpr char16_t privateBytes = 0xEF00;

QChar standInFor(char byte) {
    const auto code = static_cast<uint8_t>(byte);
    return {static_cast<char16_t>((code < ' ' ? controlPictures : privateBytes) + code)};
}

/// Whether QString or QTextDocument gives the character a meaning of its own, or we do.
bool isFragile(QChar character) {
    constexpr std::u16string_view special = u"\u2028\u2029\uFDD0\uFDD1\uFEFF\uFFFC";
    const char16_t code = character.unicode();
    return (code < ' ' && code != '\n' && code != '\t') || special.contains(code) ||
           EditableLines::isStandIn(character);
}

} // namespace

QString escapedLine(std::string_view bytes) {
    QByteArray line = QByteArrayView(bytes).toByteArray();
    return displayText(line.replace('\\', "\\\\").replace("\xEF\xBB\xBF", "\\uFEFF").toStdString());
}

std::string unescapedLine(const QString& line) {
    static const QRegularExpression escape(
        R"(\\(?:([\\nrt])|x([[:xdigit:]]{2})|u(?![dD][89a-fA-F])([[:xdigit:]]{4}))?)");
    std::string bytes;
    qsizetype done = 0;
    for (const QRegularExpressionMatch& match : escape.globalMatch(line)) {
        bytes += line.sliced(done, match.capturedStart() - done).toStdString();
        done = match.capturedEnd();
        if (match.hasCaptured(1))
            bytes +=
                std::string_view("\\\n\r\t")[static_cast<size_t>(QStringView(u"\\nrt").indexOf(match.captured(1)))];
        else if (match.hasCaptured(2))
            bytes += static_cast<char>(match.captured(2).toUShort(nullptr, 16));
        else if (match.hasCaptured(3))
            bytes += QString(QChar(match.captured(3).toUShort(nullptr, 16))).toStdString();
        else
            fail(R"(A backslash starts an escape: \\ for itself, \n, \r, \t, \xFF for a byte, or \u00A0.)");
    }
    return bytes + line.sliced(done).toStdString();
}

EditableLines EditableLines::of(std::string_view bytes) {
    QByteArray source = QByteArrayView(bytes).toByteArray();
    EditableLines lines{.usesCrLf = source.contains('\n') && source.count('\n') == source.count("\r\n")};
    if (lines.usesCrLf)
        source.replace("\r\n", "\n");
    for (qsizetype at = 0; at < source.size();) {
        const QByteArray sequence = source.mid(at, std::max(std::countl_one(static_cast<uint8_t>(source[at])), 1));
        const QString character = QString::fromUtf8(sequence);
        const bool survives = character.toUtf8() == sequence && !isFragile(character.front());
        lines.text += survives ? character : standInFor(source[at]);
        at += survives ? sequence.size() : 1;
    }
    return lines;
}

bool EditableLines::isStandIn(QChar character) {
    const char16_t code = character.unicode();
    return (code >= controlPictures && code < controlPictures + ' ') ||
           (code >= privateBytes + 0x80 && code <= privateBytes + 0xFF);
}

std::string EditableLines::bytes() const {
    std::string bytes;
    QString run;
    for (const QChar character : text) {
        if (isStandIn(character))
            bytes += std::exchange(run, {}).toStdString() + static_cast<char>(character.cell());
        else if (character == '\n' && usesCrLf)
            run += "\r\n";
        else
            run += character;
    }
    return bytes + run.toStdString();
}

} // namespace ws
