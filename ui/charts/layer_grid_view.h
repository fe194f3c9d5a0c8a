#pragma once

#include "ui/document/document.h"

#include <QWidget>

namespace ws {

/// Layers across, roles down, and each cell in the colour of its type.
class LayerGridView : public QWidget {
    Q_OBJECT

public:
    LayerGridView();

    /// Shows Inventory::grids[`index`].
    void setGrid(SnapshotPtr snapshot, size_t index);

    QRectF cellRect(int row, int column) const;

Q_SIGNALS:
    /// Positions in Model::tensors.
    void picked(const std::vector<size_t>& tensors);

protected:
    void paintEvent(QPaintEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    void leaveEvent(QEvent* event) override;

private:
    int rowCount() const;
    int columnCount() const;
    int rowHeight() const;
    qreal columnWidth() const;
    const LayerGrid::Cell* cellAt(QPoint place) const;
    QPoint placeUnder(QPointF position) const;
    void moveCursorTo(QPoint place);
    void paintAxes(QPainter& painter) const;
    void paintCell(QPainter& painter, const QRectF& rect, const LayerGrid::Cell& cell, bool showsName) const;
    void paintLegend(QPainter& painter) const;

    SnapshotPtr m_snapshot;
    const LayerGrid* m_grid = nullptr;
    TypeTallies m_types;
    bool m_hasChanges = false;
    int m_labelWidth = 0;
    QPoint m_cursor{-1, -1}; ///< column and row
};

} // namespace ws
