#include "ui/charts/label_placer.h"

#include <algorithm>
#include <array>

namespace ws {
namespace {

constexpr qreal dotRadius = 5;

qreal distanceBetween(const QRectF& box, QPointF point) {
    const QPointF nearest(std::clamp(point.x(), box.left(), box.right()),
                          std::clamp(point.y(), box.top(), box.bottom()));
    return QLineF(nearest, point).length();
}

} // namespace

bool LabelPlacer::isFree(const Place& place, QPointF centre) const {
    const auto isInTheWay = [&](QPointF dot) {
        // Without a leader, a name must be nearer to its own dot than to any other.
        return dot != centre && distanceBetween(place.box, dot) < (place.leader.isNull() ? 2.4 : 1.3) * dotRadius;
    };
    const auto isCovered = [&](const QRectF& other) {
        return place.box.intersects(other) || (!place.leader.isNull() && other.contains(place.leader.center()));
    };
    return m_room.contains(place.box) && std::ranges::none_of(m_dots, isInTheWay) &&
           std::ranges::none_of(m_taken, isCovered);
}

std::optional<LabelPlacer::Place> LabelPlacer::place(QPointF centre, QSizeF size) {
    constexpr std::array angles{0, 180, 45, 225, 90, 270, 25, 205, 65, 245, 135, 315};
    for (const qreal reach : {dotRadius + 1, 3 * dotRadius, 5 * dotRadius, 7 * dotRadius, 9 * dotRadius}) {
        for (const int angle : angles) {
            const QPointF direction = QLineF::fromPolar(1, angle).p2();
            const QPointF end = centre + reach * direction;
            const auto side = [](qreal lean) { return std::clamp(2 * lean, -1.0, 1.0) / 2; };
            QRectF box({}, size);
            box.moveCenter(end + QPointF(side(direction.x()) * size.width(), side(direction.y()) * size.height()));
            const Place place{box, reach > 2 * dotRadius ? QLineF(centre + dotRadius * direction, end) : QLineF()};
            if (isFree(place, centre)) {
                m_taken.push_back(box);
                return place;
            }
        }
    }
    return std::nullopt;
}

} // namespace ws
