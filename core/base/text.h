#pragma once

#include <QString>
#include <QStringList>

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace ws {

/// Bytes from a file as one printable line: controls, direction overrides and invalid UTF-8 become escapes.
QString displayText(std::string_view bytes);

/// Like displayText, but line breaks and tabs stay.
QString displayLines(std::string_view bytes);

/// The bytes, with each one that is not valid UTF-8 spelled `\xNN`.
std::string validUtf8(std::string_view bytes);
bool isUtf8(std::string_view text);

/// Whether a cut before the byte at `at` would split a character.
inline bool isInsideCharacter(std::string_view text, size_t at) {
    return at < text.size() && (static_cast<uint8_t>(text[at]) & 0xC0) == 0x80;
}

/// As one line of Markdown that shows these very characters, in a table too.
QString markdownText(QString text);

/// "396 MiB"
QString formatBytes(uint64_t bytes);

/// "89.9 MB", in the decimal units in which sizes are asked for and published.
QString formatDecimalBytes(uint64_t bytes);

/// "40 s", "3 min" or "1.5 h": no finer than an estimate deserves.
QString formatDuration(double seconds);

/// "128,256"
QString formatCount(uint64_t count);

/// "1.24 B"
QString formatParameters(uint64_t count);

/// "a, b, c and 12 more"
QString formatList(const QStringList& items, qsizetype most = 5);

/// One word of a POSIX shell command.
QString shellQuote(const QString& word);

/// The last segment of a path, which may end in a slash.
QString fileNameOf(const QString& path);

std::vector<std::string_view> split(std::string_view text, char separator);

/// Whether `word` is one of the space-separated `words`. Tables use such lists as cells.
bool hasWord(std::string_view words, std::string_view word);

namespace detail {

inline QString messageArgument(const QString& text) {
    return text;
}

inline QString messageArgument(std::convertible_to<std::string_view> auto const& bytes) {
    return displayText(bytes);
}

inline QString messageArgument(std::integral auto count) {
    return formatCount(static_cast<uint64_t>(count));
}

QString translate(const char* text);

} // namespace detail

/// Translates `text` and fills %1, %2, ... in one pass. Byte strings are escaped and counts are grouped.
template <typename... Arguments>
QString msg(const char* text, const Arguments&... arguments) {
    if constexpr (sizeof...(arguments) == 0)
        return detail::translate(text);
    else
        return detail::translate(text).arg(detail::messageArgument(arguments)...);
}

/// "1 tensor" or "3 tensors", from "%1 tensor" and "%1 tensors".
inline QString counted(uint64_t count, const char* one, const char* many) {
    return msg(count == 1 ? one : many, count);
}

} // namespace ws
