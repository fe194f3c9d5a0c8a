#pragma once

#include "core/analysis/heat_map.h"
#include "ui/charts/scale.h"

#include <QImage>
#include <QTimer>
#include <QWidget>

namespace ws {

/// Shows a region of a matrix, which the user zooms and moves. It asks for a new map whenever that changes, and
/// stretches the old one meanwhile.
class HeatMapView : public QWidget {
    Q_OBJECT

public:
    HeatMapView();

    /// Starts again with the whole of the first slice, and no map.
    void setStack(const MatrixStack& stack);
    void setSlice(uint64_t slice);
    void zoom(double factor) { zoomAround({0.5, 0.5}, factor); }
    void zoomOut();

    const MatrixStack& stack() const { return m_stack; }
    const Region& region() const { return m_region; }

    /// How many cells there is room for, at a size that shows a single one.
    QSize cellsWanted() const;

    /// `quantity` names what the colours stand for.
    void setMap(HeatMap map, const QString& quantity);
    const HeatMap& map() const { return m_map; }

    /// Removes the map.
    void showMessage(const QString& text);

    QRectF plotRect() const;

Q_SIGNALS:
    void mapWanted();

    /// The values under a cell that was double-clicked.
    void picked(const ws::Region& region);

protected:
    void paintEvent(QPaintEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    void wheelEvent(QWheelEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override;

private:
    /// `anchor` is a share of the plot, and stays over the same values.
    void zoomAround(QPointF anchor, double factor);
    void moveBy(QPointF share);
    void placeRegion();
    QRectF rectOf(const Region& region) const;
    std::optional<size_t> cellAt(QPointF point) const;
    void paintAxes(QPainter& painter) const;
    void paintLegend(QPainter& painter) const;

    MatrixStack m_stack;
    Region m_region;
    QPointF m_corner;  ///< the first column and row, with the fractions that small moves add up
    double m_side = 1; ///< the most rows or columns in view
    HeatMap m_map;
    QImage m_image;
    std::optional<Scale> m_scale; ///< absent if every finite value is zero
    size_t m_peak = 0;
    QString m_quantity;
    QString m_message;
    QPointF m_dragged;
    QTimer m_settleTimer;
};

} // namespace ws
