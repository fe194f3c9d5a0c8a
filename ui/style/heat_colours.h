#pragma once

#include <QColor>

namespace ws {

/// From dark blue at 0 to yellow at 1. It gets steadily lighter, so it reads in grey and with any colour vision.
QRgb heatColour(double position);

/// For NaN and infinity, which are off any scale.
constexpr QRgb offScaleColour = 0xFFFF3D7F;

} // namespace ws
