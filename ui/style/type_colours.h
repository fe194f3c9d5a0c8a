#pragma once

#include "core/codec/type.h"

#include <QColor>
#include <QRectF>

class QPainter;

namespace ws {

/// The one colour that a type has everywhere.
QColor typeColour(Type type);

/// Black or white, whichever reads better on `background`.
QColor textColourOn(const QColor& background);

/// Draws the type's name on its colour, at the left of `area`, and returns the width used.
qreal paintTypeBadge(QPainter& painter, const QRectF& area, Type type);

} // namespace ws
