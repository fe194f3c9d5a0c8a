#pragma once

#include "ui/charts/scale.h"

#include <QColor>
#include <QRectF>

class QPainter;

namespace ws {

/// A logarithmic scale over the positive values from `low` to `high`, which is never so narrow that it makes much of
/// a small difference.
Scale heatScale(double low, double high, Scale::Unit unit);

/// The colour of a magnitude, of NaN and infinity too.
QRgb heatColourOf(const Scale& scale, double magnitude);

/// Draws the colours along the top of `area`, and their values under them.
void paintHeatLegend(QPainter& painter, const QRectF& area, const Scale& scale);

/// Draws a patch of colour and its meaning at the left of `area`, and returns the width used.
qreal paintLegendEntry(QPainter& painter, const QRectF& area, const QColor& colour, const QString& text);

} // namespace ws
