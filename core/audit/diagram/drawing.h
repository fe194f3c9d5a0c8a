#pragma once

#include "core/audit/diagram/captions.h"

#include <QRectF>

#include <variant>

/// A diagram as plain shapes, which the window paints and a report writes as SVG. Lengths are pixels beside a font of
/// `fontSize`.
namespace ws::diagram {

constexpr double fontSize = 12;

/// A colour that follows the theme.
enum class Tone : uint8_t { Text, Muted, Border, Warning, Danger };

struct Paint {
    std::variant<Tone, uint32_t> colour = Tone::Text; ///< or 0xRRGGBB
    double opacity = 1;
};

enum class Lettering : uint8_t { Title, Plain, Small, Sign };

struct Font {
    double size = fontSize;
    bool isBold = false;
};

Font fontOf(Lettering lettering);

struct Box {
    QRectF rect;
    std::optional<Paint> fill;
    std::optional<Paint> outline;
    bool isDashed = false;
    double radius = 0;
};

/// One line, centred in its rectangle.
struct Label {
    QRectF rect;
    QString text;
    Lettering lettering = Lettering::Plain;
    Paint paint;
};

/// A line through its points, in Tone::Muted.
using Line = std::vector<QPointF>;

/// Where the pointer finds a part. A block's comes before those of its stripes.
struct Spot {
    QRectF rect;
    Part part;
};

struct Drawing {
    QSizeF size;
    std::vector<Box> boxes;
    std::vector<Line> lines;
    std::vector<Label> labels;
    std::vector<Spot> spots;
};

struct Style {
    std::function<double(const QString&, Lettering)> widthOf;
    std::function<uint32_t(Type)> typeColour; ///< if set, blocks are coloured by type and not by status

    Colouring colouring() const { return typeColour ? Colouring::ByType : Colouring::ByStatus; }
};

/// Draws `row[index]`. The diagrams of a row get the same places and the same scale, so they align side by side.
Drawing draw(std::span<const DiagramPtr> row, size_t index, double width, const Style& style);

/// The same by status, as an element of an HTML page that defines a variable for each Tone.
QString svgOf(std::span<const DiagramPtr> row, size_t index, double width);

} // namespace ws::diagram
