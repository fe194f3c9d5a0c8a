#include "core/audit/diagram/drawing.h"

namespace ws::diagram {
namespace {

/// The reader's font is not known. This is about the width in a wide one.
double guessedWidth(const QString& text, Lettering lettering) {
    const Font font = fontOf(lettering);
    double ems = 0;
    for (const QChar letter : text)
        ems += QStringView(u" iljtfr.,·!").contains(letter) ? 0.34 : letter == 'm' || letter == 'M' ? 0.9 : 0.61;
    return ems * font.size * (font.isBold ? 1.1 : 1);
}

QString svgNumber(double value) {
    return QString::number(value, 'g', 6);
}

/// `property` is "fill" or "stroke".
QString svgPaint(const char* property, const std::optional<Paint>& paint) {
    constexpr std::array variables{"text", "muted", "border", "warn", "fail"};
    if (!paint)
        return QString("%1:none;").arg(property);
    const auto* tone = std::get_if<Tone>(&paint->colour);
    const QString colour = tone ? QString("var(--%1)").arg(variables[static_cast<size_t>(*tone)])
                                : QString("#%1").arg(std::get<uint32_t>(paint->colour), 6, 16, QChar('0'));
    return QString(paint->opacity < 1 ? "%1:%2;%1-opacity:" + svgNumber(paint->opacity) + ';' : "%1:%2;")
        .arg(property, colour);
}

QString svgPlace(const QRectF& rect) {
    return QString(R"(x="%1" y="%2" width="%3" height="%4")")
        .arg(svgNumber(rect.x()), svgNumber(rect.y()), svgNumber(rect.width()), svgNumber(rect.height()));
}

} // namespace

QString svgOf(std::span<const DiagramPtr> row, size_t index, double width) {
    const Drawing drawing = draw(row, index, width, {.widthOf = guessedWidth});
    QString svg = QString(R"(<svg class="diagram" viewBox="0 0 %1 %2" role="img" aria-label="%3">)")
                      .arg(svgNumber(width), svgNumber(drawing.size.height()),
                           summaryOf(*row[index], Colouring::ByStatus).toHtmlEscaped());
    for (const Box& box : drawing.boxes)
        svg += QString(R"(<rect %1 rx="%2" style="%3%4%5"/>)")
                   .arg(svgPlace(box.rect), svgNumber(box.radius), svgPaint("fill", box.fill),
                        box.outline ? svgPaint("stroke", box.outline) : QString(),
                        box.isDashed ? "stroke-width:1.5;stroke-dasharray:4.5 3" : "");
    for (const Line& line : drawing.lines) {
        QStringList points;
        for (const QPointF point : line)
            points << svgNumber(point.x()) + ',' + svgNumber(point.y());
        svg += QString(R"(<polyline points="%1" style="fill:none;%2"/>)")
                   .arg(points.join(' '), svgPaint("stroke", Paint{Tone::Muted}));
    }
    for (const Label& label : drawing.labels) {
        const Font font = fontOf(label.lettering);
        svg += QString(R"(<text x="%1" y="%2" text-anchor="middle" style="font-size:%3px;%4%5">%6</text>)")
                   .arg(svgNumber(label.rect.center().x()), svgNumber(label.rect.center().y() + 0.35 * font.size),
                        svgNumber(font.size), font.isBold ? "font-weight:600;" : "", svgPaint("fill", label.paint),
                        label.text.toHtmlEscaped());
    }
    for (const Spot& spot : drawing.spots)
        svg += QString(R"(<rect %1 fill="transparent"><title>%2</title></rect>)")
                   .arg(svgPlace(spot.rect), figuresOf(*row[index], spot.part, Colouring::ByStatus).toHtmlEscaped());
    return svg + "</svg>";
}

} // namespace ws::diagram
