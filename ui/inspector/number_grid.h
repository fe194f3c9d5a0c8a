#pragma once

#include "core/analysis/heat_map.h"
#include "ui/document/latest_job.h"

#include <QAbstractScrollArea>

namespace ws {

/// The numbers of a tensor of any size. Only those in view are read. Qt's tables cannot do this: they count rows in an
/// int, and keep a record for each.
class NumberGrid : public QAbstractScrollArea {
    Q_OBJECT

public:
    NumberGrid();

    void setValues(Sources sources, const TensorData& values);
    void clear();

    /// Puts the cursor on a value, by its row-major index, and brings it into view.
    void moveTo(uint64_t index);

    /// The numbers in view, with every digit, and with their rows and columns.
    QString visibleText(QChar separator) const;

protected:
    void paintEvent(QPaintEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    bool viewportEvent(QEvent* event) override;
    void scrollContentsBy(int across, int down) override;

private:
    /// Rows or columns.
    struct Direction {
        uint64_t count = 0;
        uint64_t first = 0;
        uint64_t fitting = 1; ///< whole cells in view
        uint64_t cursor = 0;

        uint64_t lastFirst() const { return count - std::min(count, fitting); }
        uint64_t shown() const { return std::min(count - first, fitting + 1); }

        /// Cells for each step of the scroll bar, which counts in an int.
        uint64_t stride() const { return count / (1 << 30) + 1; }
    };

    void layOut();
    void fetch();
    void moveCursor(int64_t down, int64_t across);
    QRect cellRect(int row, int column) const;
    std::optional<std::pair<uint64_t, uint64_t>> cellAt(QPoint point) const;
    std::optional<double> numberAt(uint64_t row, uint64_t column) const;
    QString rowLabel(uint64_t row) const;
    QString exactText(double number) const;

    Sources m_sources;
    TensorData m_values;
    Direction m_rows;
    Direction m_columns;
    Region m_fetched;
    std::vector<double> m_numbers;
    QString m_failure;
    int m_labelWidth = 0;
    QSize m_cell;
    LatestJob m_fetching;
};

} // namespace ws
