#include "ui/charts/scale.h"

#include <algorithm>
#include <cmath>

namespace ws {
namespace {

std::vector<double> evenValues(const Scale& scale, int most) {
    std::vector<double> values;
    for (int count = most; count > 0 && (values.empty() || std::ssize(values) > most); --count) {
        const double step =
            std::max(tickStep(scale.high - scale.low, count), scale.unit == Scale::Unit::Count ? 1.0 : 0);
        const double first = std::ceil(scale.low / step);
        values.clear();
        for (int index = 0; (first + index) * step <= scale.high && index <= most; ++index)
            values.push_back((first + index) * step);
    }
    return values;
}

std::vector<double> valuesByDecade(const Scale& scale, const std::vector<double>& leads, int stride) {
    std::vector<double> values;
    for (auto decade = static_cast<int>(std::floor(std::log10(scale.low))); std::pow(10, decade) <= scale.high;
         ++decade) {
        for (const double lead : leads) {
            const double value = lead * std::pow(10, decade);
            const bool isFraction = scale.unit == Scale::Unit::Count && value != std::floor(value);
            if (decade % stride == 0 && value >= scale.low && value <= scale.high && !isFraction)
                values.push_back(value);
        }
    }
    return values;
}

std::vector<double> logarithmicValues(const Scale& scale, int most) {
    for (const std::vector<double>& leads :
         {std::vector<double>{1, 1.5, 2, 3, 4, 5, 6, 8}, {1, 2, 3, 5, 7}, {1, 2, 5}, {1, 3}}) {
        if (std::vector<double> values = valuesByDecade(scale, leads, 1); std::ssize(values) <= most)
            return values;
    }
    for (int stride = 1;; ++stride) {
        if (std::vector<double> values = valuesByDecade(scale, {1}, stride); std::ssize(values) <= most)
            return values;
    }
}

QString labelOf(double value, Scale::Unit unit) {
    constexpr int digits = 12; // enough for any tick, and too few to show what rounding has added
    if (unit == Scale::Unit::Share)
        return QString::number(100 * value, 'g', digits) + '%';
    if (unit == Scale::Unit::Count) {
        for (const auto& [size, letter] : {std::pair{1e9, 'B'}, {1e6, 'M'}, {1e3, 'k'}}) {
            if (value >= size && std::fmod(value, size / 10) == 0)
                return QString::number(value / size, 'g', digits) + letter;
        }
    }
    return QString::number(value + 0.0, 'g', unit == Scale::Unit::Number && std::abs(value) >= 1e6 ? 6 : digits);
}

} // namespace

double tickStep(double range, int count) {
    const double power = std::pow(10, std::floor(std::log10(range / count)));
    const double ratio = range / count / power;
    return power * (ratio < 1.5 ? 1 : ratio < 3.5 ? 2 : ratio < 7.5 ? 5 : 10);
}

double Scale::positionOf(double value) const {
    return isLogarithmic ? std::log(value / low) / std::log(high / low) : (value - low) / (high - low);
}

double Scale::valueAt(double position) const {
    return isLogarithmic ? low * std::pow(high / low, position) : std::lerp(low, high, position);
}

std::vector<Tick> Scale::ticks(int most) const {
    std::vector<Tick> found;
    if (!std::isfinite(high - low) || high <= low || (isLogarithmic && low <= 0))
        return found;
    most = std::max(most, 2);
    for (const double value : isLogarithmic ? logarithmicValues(*this, most) : evenValues(*this, most))
        found.push_back({positionOf(value), labelOf(value, unit)});
    return found;
}

} // namespace ws
