#include "core/audit/diagram/floor_plan.h"

#include <cmath>

namespace ws::diagram {
namespace {

constexpr double highestBlock = 72;
constexpr double lowestTower = 36;
constexpr double narrowestBlock = 56;
constexpr double longestTitle = 150;
constexpr double columnGap = 26;
constexpr double lineGap = 14;
constexpr double sideMargin = haloMargin + 1;

/// Beside the end of a line, for the arrow that turns to the next.
constexpr double turnRoom = 10;

LotKey keyOf(const Block& block) {
    return {block.place, block.place == Place::Module ? block.title : QString()};
}

/// A tower is what people look for, so it is never as low as the others may be.
double heightOf(Place place, double area, double width) {
    return std::clamp(std::round(area / width), place <= Place::Audio ? lowestTower : lowestBlock, highestBlock);
}

/// What the blocks of one lot ask for.
struct Need {
    LotKey key;
    double parameters = 0;
    double leastWidth = narrowestBlock;
    double mostWidth = 0;
};

/// One lot, or the two towers one above the other.
struct Column {
    std::vector<Need> needs;

    double widthAt(double scale) const {
        double width = 0;
        for (const Need& need : needs)
            width = std::max({width, need.leastWidth, std::min(scale * std::sqrt(need.parameters), need.mostWidth)});
        return std::floor(width);
    }
};

using Columns = std::vector<Column>;

double widthOfLine(std::span<const Column> columns, double scale) {
    double width = -columnGap;
    for (const Column& column : columns)
        width += column.widthAt(scale) + columnGap;
    return width;
}

/// With no reference, what is missing has no size. It gets one that is usual for its place.
void guessSizes(std::map<LotKey, Need>& needs) {
    double largest = 1;
    for (const auto& [key, need] : needs)
        largest = std::max(largest, need.parameters);
    for (auto& [key, need] : needs) {
        if (need.parameters == 0)
            need.parameters = key.first == Place::Layers ? 2 * largest : key.first <= Place::Audio ? largest / 3 : 1;
    }
}

Columns columnsOf(std::span<const DiagramPtr> row, double room, const Style& style) {
    std::map<LotKey, Need> needs;
    for (const DiagramPtr& diagram : row) {
        for (const Block& block : diagram->blocks) {
            Need& need = needs.try_emplace(keyOf(block), Need{keyOf(block)}).first->second;
            const auto stripes = static_cast<double>(block.stripes.size());
            const double title =
                style.widthOf(block.title, Lettering::Title) + (block.verdict == Verdict::Pass ? 0 : 14);
            const double state = style.widthOf(stateCaptions(block, style.colouring()).back(), Lettering::Plain);
            // The text layers are left out, as they take what room there is anyway.
            const double legible = block.place == Place::Layers ? 0 : std::min({8 * stripes, 130.0, room / 3});
            need.parameters = std::max(need.parameters, static_cast<double>(block.totals.parameters()));
            need.leastWidth = std::min(
                room, std::ceil(std::max({need.leastWidth, std::min(title, longestTitle), state + chipRoom, legible})));
            need.mostWidth = std::max(need.mostWidth, std::min(220 + 40 * stripes, 760.0));
        }
    }
    guessSizes(needs);
    Columns columns;
    for (const auto& [key, need] : needs) {
        if (key.first != Place::Audio || columns.empty())
            columns.emplace_back();
        columns.back().needs.push_back(need);
    }
    return columns;
}

/// Where one line would leave the largest block no room to be large, the towers and the projector get their own.
std::vector<Columns> linesOf(const Columns& columns, double room) {
    constexpr double roomToGrow = 120;
    const bool isCrowded = widthOfLine(columns, 0) + roomToGrow > room;
    std::vector<Columns> lines(1);
    for (const Column& column : columns) {
        Columns& line = lines.back();
        const bool endsInputs = !line.empty() && line.back().needs.front().key.first <= Place::Projector &&
                                column.needs.front().key.first > Place::Projector;
        if (!line.empty() && ((isCrowded && endsInputs) || widthOfLine(line, 0) + columnGap + column.widthAt(0) > room))
            lines.emplace_back();
        lines.back().push_back(column);
    }
    return lines;
}

/// Pixels for each square root of a parameter: the most at which every line fits, and no block is absurdly wide.
double scaleOf(const std::vector<Columns>& lines, const Need& largest, double room) {
    double low = 0;
    double high = largest.mostWidth / std::sqrt(largest.parameters);
    for (int step = 0; step < 24; ++step) {
        const double middle = (low + high) / 2;
        const bool fits =
            std::ranges::all_of(lines, [&](const Columns& line) { return widthOfLine(line, middle) <= room; });
        (fits ? low : high) = middle;
    }
    return low;
}

/// Stands the lots of a line, which have their sizes, on a common floor under `top`. Returns the line's bottom.
double standOnFloor(FloorPlan& plan, const Columns& line, double top) {
    double floor = 0;
    double bottom = 0;
    for (const Column& column : line) {
        double below = top;
        double floors = 0;
        for (const Need& need : column.needs) {
            QRectF& rect = plan.lots[need.key].rect;
            rect.moveTop(below + headroom);
            floors += rect.bottom();
            below = rect.bottom() + captionsHeight + haloMargin;
        }
        floor = std::max(floor, std::round(floors / static_cast<double>(column.needs.size())));
        bottom = std::max(bottom, below);
    }
    for (const Column& column : line) {
        if (column.needs.size() == 1)
            plan.lots[column.needs.front().key].rect.moveBottom(floor);
    }
    return std::max(bottom, floor + captionsHeight + haloMargin);
}

} // namespace

const Lot& FloorPlan::lotOf(const Block& block) const {
    return lots.at(keyOf(block));
}

QRectF FloorPlan::bodyOf(const Block& block) const {
    QRectF body = lotOf(block).rect;
    // What is missing may have no size, and then takes that of its neighbours in the row.
    if (block.totals.lacksSome() || block.presence != Block::Presence::Stored)
        return body;
    const double area = static_cast<double>(block.totals.parameters()) * areaOfOne;
    body.setTop(body.bottom() - heightOf(block.place, area, body.width()));
    // Stripes need the width of the lot. Any other block is as narrow as its parameters make it.
    const double width =
        std::max(area / body.height(), lowestBlock + 6 * static_cast<double>(block.stripes.size() - 1));
    const double inset = block.stripes.size() > 3 ? 0 : std::floor(std::max(body.width() - width, 0.0) / 2);
    return body.adjusted(inset, 0, -inset, 0);
}

FloorPlan planFloor(std::span<const DiagramPtr> row, double width, const Style& style) {
    double room = std::max(width - 2 * sideMargin, narrowestBlock + turnRoom);
    const Columns columns = columnsOf(row, room - turnRoom, style);
    if (columns.empty())
        return {};
    if (linesOf(columns, room).size() > 1)
        room -= turnRoom;
    const std::vector<Columns> lines = linesOf(columns, room);

    const auto largestOf = [](const Column& column) { return std::ranges::max(column.needs, {}, &Need::parameters); };
    const Column& largest =
        *std::ranges::max_element(columns, {}, [&](const Column& column) { return largestOf(column).parameters; });
    const double scale = scaleOf(lines, largestOf(largest), room);
    FloorPlan plan{.areaOfOne = largest.widthAt(scale) * highestBlock / largestOf(largest).parameters};
    double widest = 0;
    for (const Columns& line : lines)
        widest = std::max(widest, widthOfLine(line, scale));

    for (const Columns& line : lines) {
        double left = std::floor(sideMargin + (room - widest) / 2);
        for (const Column& column : line) {
            const double across = column.widthAt(scale);
            for (const Need& need : column.needs) {
                const double height = heightOf(need.key.first, need.parameters * plan.areaOfOne, across);
                plan.lots[need.key] = {{left, 0, across, height}, plan.lineBottoms.size()};
            }
            left += across + columnGap;
        }
        plan.lineBottoms.push_back(
            standOnFloor(plan, line, plan.lineBottoms.empty() ? 1 : plan.lineBottoms.back() + lineGap));
    }
    return plan;
}

} // namespace ws::diagram
