#pragma once

#include "core/audit/diagram/drawing.h"

#include <QWidget>

namespace ws {

/// A model as blocks that its data flows through. The arrow keys walk the blocks, and Down enters one's layers.
class DiagramView : public QWidget {
    Q_OBJECT

public:
    explicit DiagramView(diagram::Colouring colouring);

    /// Shows `row[index]`, aligned with the others.
    void setDiagrams(std::vector<diagram::DiagramPtr> row, size_t index = 0);

    /// Where a block, or some of its layers, are drawn.
    QRectF rectOf(const diagram::Part& part) const;

    int heightForWidth(int width) const override;
    QSize sizeHint() const override;

Q_SIGNALS:
    /// Positions in Model::tensors.
    void picked(const std::vector<size_t>& tensors);

protected:
    void paintEvent(QPaintEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    void focusInEvent(QFocusEvent* event) override;
    void focusOutEvent(QFocusEvent* event) override;
    void leaveEvent(QEvent* event) override;

private:
    using Cursor = std::optional<size_t>; ///< a position in Drawing::spots

    diagram::Drawing drawingAt(int width) const;
    Cursor spotUnder(QPointF position) const;
    Cursor spotAfter(int key) const;
    void moveCursorTo(Cursor cursor);
    void pick(const diagram::Part& part);
    void listAbsent(const diagram::Part& part, const std::vector<std::string>& names);

    diagram::Style m_style;
    std::vector<diagram::DiagramPtr> m_row;
    size_t m_index = 0;
    diagram::Drawing m_drawing;
    Cursor m_cursor;
};

} // namespace ws
