#include "core/architectures/part_outline.h"

#include "core/architectures/part_outline_table.h"
#include "core/base/text.h"

#include <cmath>

namespace ws::anatomy {
namespace {

/// A double holds any real length exactly, and an absurd one without overflow.
constexpr double mostLength = 1e12;

std::optional<uint64_t> asCount(double value) {
    const bool isCount = value >= 1 && value < mostLength && std::abs(value - std::round(value)) < 1e-6;
    return isCount ? std::optional(static_cast<uint64_t>(std::llround(value))) : std::nullopt;
}

int powerOf(const PartSize& size, std::string_view setting) {
    return static_cast<int>(std::ranges::count(split(size.times, ' '), setting) -
                            std::ranges::count(split(size.per, ' '), setting));
}

/// NaN if a setting is left out.
double productWithout(const PartSize& size, std::string_view leftOut, Json config) {
    double product = static_cast<double>(size.factor) / static_cast<double>(size.divisor);
    for (const std::string_view setting : size.settings()) {
        if (setting != leftOut)
            product *= std::pow(sectionAt(config, setting).number().value_or(NAN), powerOf(size, setting));
    }
    return product;
}

bool holds(std::string_view condition, Json config) {
    const size_t equals = condition.find('=');
    const Json setting = equals == std::string_view::npos ? Json() : sectionAt(config, condition.substr(0, equals));
    std::string text(setting.raw());
    std::erase_if(text, [](char letter) { return letter <= ' '; });
    return !setting.exists() || text == condition.substr(equals + 1);
}

} // namespace

std::vector<std::string_view> PartSize::settings() const {
    std::vector<std::string_view> paths;
    for (const std::string_view list : {times, per}) {
        for (const std::string_view path : split(list, ' ')) {
            if (!path.empty() && std::ranges::count(paths, path) == 0)
                paths.push_back(path);
        }
    }
    return paths;
}

std::optional<uint64_t> PartSize::lengthBy(Json config) const {
    return asCount(productWithout(*this, {}, config) + static_cast<double>(offset));
}

std::optional<uint64_t> PartSize::solveFor(std::string_view setting, uint64_t length, Json config) const {
    const double rest = productWithout(*this, setting, config);
    return asCount(
        std::pow((static_cast<double>(length) - static_cast<double>(offset)) / rest, 1.0 / powerOf(*this, setting)));
}

const PartOutline* outlineOf(const Part& part, Json config) {
    if (!config["transformers_version"].exists() || !isBuiltAsListed(config))
        return nullptr;
    const auto* row = std::ranges::find_if(partOutlines, [&](const PartOutline& each) {
        return each.part == part.loaded && hasWord(each.modelTypes, config["model_type"].string());
    });
    const auto isMet = [&](std::string_view condition) { return holds(condition, config); };
    return row != partOutlines.end() && std::ranges::all_of(split(row->conditions, ' '), isMet) ? row : nullptr;
}

std::vector<const PartSize*> sizesOf(const Part& part, Json config) {
    std::vector<const PartSize*> found;
    for (const PartSize& size : outlineOf(part, config) ? partSizes : std::span<const PartSize>()) {
        if (size.part == part.loaded && hasWord(size.modelTypes, config["model_type"].string()))
            found.push_back(&size);
    }
    return found;
}

bool sizesParts(std::string_view modelType, std::string_view setting) {
    return std::ranges::any_of(partSizes, [&](const PartSize& size) {
        return hasWord(size.modelTypes, modelType) && powerOf(size, setting) != 0;
    });
}

} // namespace ws::anatomy
