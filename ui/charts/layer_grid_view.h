#pragma once

#include "ui/document/document.h"

#include <QWidget>

namespace ws {

/// Layers across, roles down, and each cell in a colour that a subclass chooses.
class LayerGridView : public QWidget {
    Q_OBJECT

public:
    /// Shows Inventory::grids[`index`].
    void setGrid(SnapshotPtr snapshot, size_t index);

    /// Draws again, after a change of what the colours stand for.
    void refresh();

    QRectF cellRect(int row, int column) const;

Q_SIGNALS:
    /// Positions in Model::tensors.
    void picked(const std::vector<size_t>& tensors);

protected:
    struct Look {
        QColor colour;
        QString label; ///< shown if there is room
        bool isMarked = false;
    };

    explicit LayerGridView(const QString& name);

    const Model& model() const { return *m_snapshot->model; }
    const LayerGrid& grid() const { return *m_grid; }

    /// Works out what lookOf() and paintLegend() need to know about the whole grid.
    virtual void survey() = 0;
    virtual Look lookOf(const LayerGrid::Cell& cell) const = 0;

    /// One line about the tensor at a position in Model::tensors.
    virtual QString describe(size_t position) const = 0;

    /// Returns the width used.
    virtual qreal paintLegend(QPainter& painter, const QRectF& area) const = 0;

    void paintEvent(QPaintEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    void focusInEvent(QFocusEvent* event) override;
    void focusOutEvent(QFocusEvent* event) override;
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
    void paintCell(QPainter& painter, const QRectF& rect, const Look& look) const;
    QString describeCell(const LayerGrid::Cell& cell) const;

    SnapshotPtr m_snapshot;
    const LayerGrid* m_grid = nullptr;
    int m_widestLook = 0;
    int m_labelWidth = 0;
    QPoint m_cursor{-1, -1}; ///< column and row
};

} // namespace ws
