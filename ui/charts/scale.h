#pragma once

#include <QString>

#include <vector>

namespace ws {

/// A step of 1, 2 or 5 times a power of ten that gives about `count` ticks.
double tickStep(double range, int count);

struct Tick {
    double position = 0;
    QString label;
};

/// Maps the values from `low` to `high` onto 0 to 1. The charts draw in those units, because Qt Charts takes a range
/// as small as some errors for an empty one.
struct Scale {
    enum class Unit : uint8_t { Number, Count, Share };

    double low = 0;
    double high = 1;
    bool isLogarithmic = false;
    Unit unit = Unit::Number;

    double positionOf(double value) const;
    double valueAt(double position) const;

    /// Round values, and at most `most` of them.
    std::vector<Tick> ticks(int most) const;
};

} // namespace ws
