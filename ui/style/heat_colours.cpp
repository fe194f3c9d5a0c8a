#include "ui/style/heat_colours.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace ws {

QRgb heatColour(double position) {
    static const std::array<QRgb, 256> table = [] {
        constexpr std::array<QRgb, 6> stops{0x2B2C6B, 0x325396, 0x26808F, 0x3DAE7E, 0xA2D24F, 0xFCEB52};
        std::array<QRgb, 256> colours{};
        for (size_t index = 0; index < colours.size(); ++index) {
            const double place = static_cast<double>(index * (stops.size() - 1)) / colours.size();
            const auto stop = static_cast<size_t>(place);
            const auto mixed = [&](int (*channel)(QRgb)) {
                return qRound(std::lerp(channel(stops[stop]), channel(stops[stop + 1]), place - std::floor(place)));
            };
            colours[index] = qRgb(mixed(qRed), mixed(qGreen), mixed(qBlue));
        }
        return colours;
    }();
    return table[position > 0 ? static_cast<size_t>(std::min(position, 1.0) * 255) : 0];
}

} // namespace ws
