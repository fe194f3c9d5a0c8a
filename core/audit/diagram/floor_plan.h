#pragma once

#include "core/audit/diagram/drawing.h"

namespace ws::diagram {

constexpr double captionHeight = 17;
constexpr double captionsHeight = 3 * captionHeight + 4;
constexpr double lowestBlock = 26;

/// The room around a block and its captions for the halo of a verdict, and above it for marks.
constexpr double haloMargin = 7;
constexpr double headroom = 20;

/// The room that a sign or a swatch takes before a caption.
constexpr double chipRoom = 18;

/// Where a block stands in every diagram of a row. Its captions are under it.
struct Lot {
    QRectF rect; ///< as high as the largest block that stands here, and as wide as that or its captions
    size_t line = 0;
};

using LotKey = std::pair<Place, QString>;

/// Blocks stand on lines like words, and go on in the next line when one is full. A block's area follows its
/// parameters, but is never too small to read.
struct FloorPlan {
    std::map<LotKey, Lot> lots;
    std::vector<double> lineBottoms;
    double areaOfOne = 0; ///< parameter

    const Lot& lotOf(const Block& block) const;

    /// The block on its lot, which it may not fill.
    QRectF bodyOf(const Block& block) const;
};

FloorPlan planFloor(std::span<const DiagramPtr> row, double width, const Style& style);

} // namespace ws::diagram
