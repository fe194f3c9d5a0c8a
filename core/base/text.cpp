#include "core/base/text.h"

#include <QCoreApplication>
#include <QDir>
#include <QLocale>
#include <QRegularExpression>

#include <algorithm>
#include <array>
#include <span>

namespace ws {
namespace {

struct Character {
    char32_t code = 0;
    size_t length = 0; ///< 0 when the bytes are not UTF-8
};

Character firstCharacter(std::string_view bytes) {
    const auto lead = static_cast<uint8_t>(bytes[0]);
    if (lead < 0x80)
        return {lead, 1};
    const auto length = static_cast<size_t>(std::countl_one(lead));
    if (length < 2 || length > 4 || length > bytes.size())
        return {};
    char32_t code = lead & (0x7FU >> length);
    for (size_t i = 1; i < length; ++i) {
        const auto next = static_cast<uint8_t>(bytes[i]);
        if ((next & 0xC0) != 0x80)
            return {};
        code = code << 6 | (next & 0x3F);
    }
    constexpr std::array<char32_t, 5> smallest{0, 0, 0x80, 0x800, 0x10000};
    if (code < smallest[length] || code > 0x10FFFF || QChar::isSurrogate(code))
        return {};
    return {code, length};
}

bool isUnprintable(char32_t code) {
    const bool control = code < 0x20 || (code >= 0x7F && code < 0xA0);
    const bool reordersText = (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
    return control || reordersText;
}

std::string escapeOf(char32_t code, bool isByte) {
    if (code == '\n' || code == '\t' || code == '\r')
        return code == '\n' ? "\\n" : code == '\t' ? "\\t" : "\\r";
    return QString::asprintf(isByte ? "\\x%02X" : "\\u%04X", static_cast<unsigned>(code)).toStdString();
}

std::string escaped(std::string_view bytes, bool (*needsEscape)(char32_t)) {
    std::string text;
    text.reserve(bytes.size());
    while (!bytes.empty()) {
        const auto [code, length] = firstCharacter(bytes);
        if (length == 0)
            text += escapeOf(static_cast<uint8_t>(bytes[0]), true);
        else if (needsEscape(code))
            text += escapeOf(code, length == 1);
        else
            text += bytes.substr(0, length);
        bytes.remove_prefix(std::max<size_t>(length, 1));
    }
    return text;
}

QString withUnit(uint64_t count, double step, std::span<const char* const> units) {
    auto value = static_cast<double>(count);
    size_t unit = 0;
    for (; value >= 999.5 && unit + 1 < units.size(); ++unit)
        value /= step;
    const int decimals = unit == 0 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
    return QString::number(value, 'f', decimals) + units[unit];
}

} // namespace

QString displayText(std::string_view bytes) {
    return QString::fromStdString(escaped(bytes, isUnprintable));
}

QString displayLines(std::string_view bytes) {
    return QString::fromStdString(
        escaped(bytes, [](char32_t code) { return code != '\n' && code != '\t' && isUnprintable(code); }));
}

std::string validUtf8(std::string_view bytes) {
    return escaped(bytes, [](char32_t) { return false; });
}

bool isUtf8(std::string_view text) {
    // Nearly all text is ASCII, which needs no copy.
    return std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; }) || validUtf8(text) == text;
}

QString markdownText(QString text) {
    static const QRegularExpression marks(R"(([\\`*<>\[\]|&~$#!]|(?<![[:alnum:]])_|_(?![[:alnum:]])))");
    return text.replace(marks, R"(\\1)").replace('\n', ' ');
}

QString formatBytes(uint64_t bytes) {
    static constexpr std::array units{" B", " KiB", " MiB", " GiB", " TiB", " PiB", " EiB"};
    return withUnit(bytes, 1024, units);
}

QString formatDecimalBytes(uint64_t bytes) {
    for (const auto& [size, unit] : {std::pair{1e12, "TB"}, {1e9, "GB"}, {1e6, "MB"}, {1e3, "kB"}}) {
        if (const double amount = static_cast<double>(bytes) / size; amount >= 1)
            return QString::number(amount, 'f', amount < 10 ? 2 : 1) + ' ' + unit;
    }
    return QString::number(bytes) + " B";
}

QString formatDuration(double seconds) {
    if (seconds < 90)
        return msg("%1 s", std::max(5L, 5 * std::lround(seconds / 5)));
    if (seconds < 90 * 60)
        return msg("%1 min", std::lround(seconds / 60));
    return msg("%1 h", QString::number(seconds / 3600, 'f', 1));
}

QString formatCount(uint64_t count) {
    static const QLocale english(QLocale::English, QLocale::UnitedStates);
    return english.toString(static_cast<qulonglong>(count));
}

QString formatParameters(uint64_t count) {
    static constexpr std::array units{"", " K", " M", " B", " T"};
    return withUnit(count, 1000, units);
}

QString formatList(const QStringList& items, qsizetype most) {
    if (items.size() <= most)
        return items.join(", ");
    return msg("%1 and %2 more", items.first(most).join(", "), items.size() - most);
}

QString shellQuote(const QString& word) {
    static const QRegularExpression harmless(QRegularExpression::anchoredPattern("[A-Za-z0-9_./+:@-]+"));
    if (harmless.match(word).hasMatch())
        return word;
    QString quoted = "'";
    for (const char32_t code : word.toUcs4()) {
        const QString character = QString::fromUcs4(&code, 1);
        if (code == '\'') {
            quoted += R"('\'')";
        } else if (isUnprintable(code)) {
            // A raw control character would act on the terminal that the command is pasted into.
            for (const char byte : character.toUtf8())
                quoted += QString::asprintf(R"('$'\x%02X'')", static_cast<uint8_t>(byte));
        } else {
            quoted += character;
        }
    }
    return quoted + "'";
}

QString fileNameOf(const QString& path) {
    return QDir::cleanPath(path).section('/', -1);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
    std::vector<std::string_view> pieces;
    for (size_t end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
        pieces.push_back(text.substr(0, end));
        text.remove_prefix(end + 1);
    }
    pieces.push_back(text);
    return pieces;
}

bool hasWord(std::string_view words, std::string_view word) {
    if (word.empty())
        return false;
    for (size_t at = words.find(word); at != std::string_view::npos; at = words.find(word, at + 1)) {
        const size_t end = at + word.size();
        if ((at == 0 || words[at - 1] == ' ') && (end == words.size() || words[end] == ' '))
            return !word.contains(' ');
    }
    return false;
}

QString detail::translate(const char* text) {
    return QCoreApplication::translate("core", text);
}

} // namespace ws
