#include "core/base/glob.h"

#include "core/base/text.h"

#include <locale>
#include <map>
#include <optional>

namespace ws {
namespace {

/// How the start of a pattern, other than a star, takes one character.
struct GlobStep {
    bool fits;
    size_t length;
};

bool isInClass(std::string_view name, char character) {
    using Class = std::ctype_base;
    static const std::map<std::string_view, Class::mask> classes{
        {"alnum", Class::alnum}, {"alpha", Class::alpha}, {"blank", Class::blank}, {"cntrl", Class::cntrl},
        {"digit", Class::digit}, {"graph", Class::graph}, {"lower", Class::lower}, {"print", Class::print},
        {"punct", Class::punct}, {"space", Class::space}, {"upper", Class::upper}, {"xdigit", Class::xdigit}};
    const auto found = classes.find(name);
    return found != classes.end() &&
           std::use_facet<std::ctype<char>>(std::locale::classic()).is(found->second, character);
}

/// UTF-8 sorts as the characters do, so these can be compared as they are.
std::string_view leadingCharacter(std::string_view text) {
    size_t length = 1;
    while (isInsideCharacter(text, length))
        ++length;
    return text.substr(0, length);
}

/// Nothing if the bracket is never closed.
std::optional<GlobStep> stepOfSet(std::string_view pattern, std::string_view character) {
    const bool isNegated = pattern.starts_with("[!") || pattern.starts_with("[^");
    const size_t first = isNegated ? 2 : 1;
    bool isIn = false;
    for (size_t at = first; at < pattern.size();) {
        const std::string_view rest = pattern.substr(at);
        const std::string_view low = leadingCharacter(rest);
        const std::string_view after = rest.substr(low.size());
        if (low == "]" && at > first)
            return GlobStep{isIn != isNegated, at + 1};
        if (const size_t end = rest.find(":]", 2); rest.starts_with("[:") && end != std::string_view::npos) {
            isIn = isIn || isInClass(rest.substr(2, end - 2), character.front());
            at += end + 2;
        } else if (after.size() > 1 && after[0] == '-' && after[1] != ']') {
            const std::string_view high = leadingCharacter(after.substr(1));
            isIn = isIn || (low <= character && character <= high);
            at += low.size() + 1 + high.size();
        } else {
            isIn = isIn || low == character;
            at += low.size();
        }
    }
    return std::nullopt;
}

GlobStep stepOf(std::string_view pattern, std::string_view character) {
    if (pattern.empty())
        return {false, 0};
    const std::string_view first = leadingCharacter(pattern);
    const GlobStep plain{first == "?" || first == character, first.size()};
    return first == "[" ? stepOfSet(pattern, character).value_or(plain) : plain;
}

} // namespace

// After a miss only the last star need take more, so the time is at most the product of the two lengths.
bool globFits(std::string_view pattern, std::string_view name) {
    std::optional<std::pair<std::string_view, std::string_view>> afterStar;
    while (!name.empty()) {
        if (pattern.starts_with('*')) {
            pattern.remove_prefix(1);
            afterStar = {pattern, name};
        } else if (const GlobStep step = stepOf(pattern, leadingCharacter(name)); step.fits) {
            pattern.remove_prefix(step.length);
            name.remove_prefix(leadingCharacter(name).size());
        } else if (afterStar) {
            afterStar->second.remove_prefix(leadingCharacter(afterStar->second).size());
            std::tie(pattern, name) = *afterStar;
        } else {
            return false;
        }
    }
    return pattern.find_first_not_of('*') == std::string_view::npos;
}

} // namespace ws
