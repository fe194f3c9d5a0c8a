#include "core/naming/paths.h"

#include "core/base/parse_number.h"

namespace ws {

NumberedName cutAtNumber(std::string_view name) {
    for (size_t dot = name.find('.'); dot != std::string_view::npos; dot = name.find('.', dot + 1)) {
        const size_t end = std::min(name.find('.', dot + 1), name.size());
        const int number = parseNumber<int>(name.substr(dot + 1, end - dot - 1)).value_or(-1);
        if (number >= 0 && number < 1'000'000)
            return {name.substr(0, dot), number, name.substr(std::min(end + 1, name.size()))};
    }
    return {name};
}

bool isWithin(std::string_view name, std::string_view path) {
    return path.empty() || (name.starts_with(path) && (name.size() == path.size() || name[path.size()] == '.'));
}

std::string_view parentOf(std::string_view path) {
    const size_t dot = path.rfind('.');
    return path.substr(0, dot == std::string_view::npos ? 0 : dot);
}

std::string_view lastStepOf(std::string_view path) {
    return path.substr(path.rfind('.') + 1);
}

std::string movedPath(std::string_view name, std::string_view from, std::string_view to) {
    const std::string_view rest = name.substr(std::min(name.size(), from.empty() ? 0 : from.size() + 1));
    return std::string(to).append(to.empty() || rest.empty() ? "" : ".").append(rest);
}

std::string_view withoutModel(std::string_view path) {
    return path.starts_with("model.") ? path.substr(6) : path;
}

} // namespace ws
