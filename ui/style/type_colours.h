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

/// `colour`, darkened or lightened as far as a thin line of it needs to show in the current theme.
QColor outlineOf(const QColor& colour);

/// Draws the type's name on its colour, at the left of `area`, and returns the width used.
qreal paintTypeBadge(QPainter& painter, const QRectF& area, Type type);

} // namespace ws
