#include "tests/fuzz/value_mutation.h"

#include "core/base/text.h"

#include <random>

namespace ws::fuzz {
namespace {

constexpr std::string_view oddValues =
    R"(0 0 1 2 3 4 7 32 64 255 -1 0.5 1e-320 1e38 1e308 65536 15999999 2147483647 2147483648 4294967296 )"
    R"(9223372036854775808 18446744073709551615 NaN Infinity null true false "" "." "\u0000" "%1" [] {} [0] [[]] [""])";

/// Keys count too. The input need not be JSON throughout, so this guesses.
std::vector<std::string_view> valuesIn(std::string_view input) {
    std::vector<std::string_view> values;
    std::vector<size_t> opened;
    for (size_t at = 0; at < input.size(); ++at) {
        const size_t start = at;
        if (input[at] == '{' || input[at] == '[') {
            opened.push_back(at);
        } else if (!opened.empty() && (input[at] == '}' || input[at] == ']')) {
            values.push_back(input.substr(opened.back(), at + 1 - opened.back()));
            opened.pop_back();
        } else if (!opened.empty() && input[at] == '"') {
            for (++at; at < input.size() && input[at] != '"'; ++at)
                at += input[at] == '\\' ? 1 : 0;
            values.push_back(input.substr(start, at + 1 - start));
        } else if (!opened.empty() && std::string_view("-0123456789tfn").contains(input[at])) {
            at = std::min(input.find_first_of(",]} \n", at), input.size()) - 1;
            values.push_back(input.substr(start, at + 1 - start));
        }
    }
    return values;
}

} // namespace

std::optional<std::string> withOtherValue(std::string_view input, unsigned seed) {
    static const std::vector<std::string_view> odd = split(oddValues, ' ');
    const std::vector<std::string_view> values = input.contains("\":") ? valuesIn(input) : decltype(values)();
    if (values.empty())
        return std::nullopt;
    std::mt19937 random(seed);
    const auto oneOf = [&](const std::vector<std::string_view>& list) { return list[random() % list.size()]; };
    const std::string_view old = oneOf(values);
    const auto start = static_cast<size_t>(old.data() - input.data());
    const bool isKey = input.substr(start + old.size()).starts_with(':');
    const std::string_view other = oneOf(isKey || random() % 3 == 0 ? values : odd);
    return std::string(input).replace(start, old.size(), isKey && !other.starts_with('"') ? R"("")" : other);
}

} // namespace ws::fuzz
