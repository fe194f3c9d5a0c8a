#include "core/edit/keys/template_faults.h"

#include "core/base/text.h"

namespace ws {
namespace {

constexpr size_t nowhere = std::string_view::npos;
constexpr std::string_view blockWords = "if for macro call filter block with raw generation";

struct Tag {
    size_t begin = 0;
    std::string_view word; ///< of a statement
};

/// Where the tag at `begin` ends. A string or a dictionary inside it may hold what looks like its end.
size_t endOfTag(std::string_view text, size_t begin) {
    const char kind = text[begin + 1];
    if (kind == '#')
        return text.find("#}", begin + 2);
    char quote = 0;
    int braces = 0;
    for (size_t at = begin + 2; at < text.size(); ++at) {
        const char letter = text[at];
        if (quote != 0 && letter == '\\')
            ++at;
        else if (quote != 0)
            quote = letter == quote ? '\0' : quote;
        else if (letter == '\'' || letter == '"')
            quote = letter;
        else if (braces == 0 && text.substr(at).starts_with(kind == '%' ? "%}" : "}}"))
            return at;
        else if (letter == '{' || letter == '}')
            braces += letter == '{' ? 1 : -1;
    }
    return nowhere;
}

std::string_view firstWord(std::string_view statement) {
    statement.remove_prefix(std::min(statement.find_first_not_of("-+ \t\r\n"), statement.size()));
    return statement.substr(0, statement.find_first_not_of("abcdefghijklmnopqrstuvwxyz_"));
}

} // namespace

QString templateFault(std::string_view text) {
    const auto lineOf = [text](size_t at) { return std::ranges::count(text.substr(0, at), '\n') + 1; };
    std::vector<Tag> open;
    for (size_t at = text.find('{'); at != nowhere; at = text.find('{', at + 1)) {
        const std::string_view opening = text.substr(at, 2);
        const std::string_view word = opening == "{%" ? firstWord(text.substr(at + 2)) : "";
        const bool isRaw = !open.empty() && open.back().word == "raw" && word != "endraw";
        if (isRaw || !hasWord("{{ {% {#", opening))
            continue;
        const size_t end = endOfTag(text, at);
        if (end == nowhere)
            return msg("The %1 on line %2 is not closed, or a quote inside it is not.", opening, lineOf(at));
        if (hasWord(blockWords, word)) {
            open.push_back({at, word});
        } else if (word.starts_with("end") && hasWord(blockWords, word.substr(3))) {
            if (open.empty())
                return msg("The {% %1 %} on line %2 ends nothing.", word, lineOf(at));
            if (open.back().word != word.substr(3))
                break;
            open.pop_back();
        }
        at = end;
    }
    return open.empty()
               ? QString()
               : msg("The {% %1 %} on line %2 has no {% end%1 %}.", open.back().word, lineOf(open.back().begin));
}

} // namespace ws
