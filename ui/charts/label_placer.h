#pragma once

#include <QLineF>
#include <QRectF>

#include <optional>
#include <vector>

namespace ws {

/// Finds places for the names of a chart's dots, so that they cover neither a dot nor each other.
class LabelPlacer {
public:
    struct Place {
        QRectF box;
        QLineF leader; ///< from the dot to its name; null if it is clear whose name it is
    };

    explicit LabelPlacer(const QRectF& room) : m_room(room) {}

    void addDot(QPointF centre) { m_dots.push_back(centre); }

    /// Takes the nearest free place around a dot, if there is one.
    std::optional<Place> place(QPointF centre, QSizeF size);

private:
    bool isFree(const Place& place, QPointF centre) const;

    QRectF m_room;
    std::vector<QPointF> m_dots;
    std::vector<QRectF> m_taken;
};

} // namespace ws
