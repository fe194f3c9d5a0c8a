#pragma once

#include "core/codec/type.h"
#include "ui/charts/plot_view.h"

namespace ws {

/// The error of each tensor of a model, as a dot in its type's colour.
class TensorErrorChart : public PlotView {
    Q_OBJECT

public:
    struct Dot {
        size_t position = 0; ///< among the model's tensors
        QString name;
        Type type = nullptr;
        double relativeRmse = 0;
    };

    TensorErrorChart();

    /// `emptyText` is shown if none of them has an error.
    void setDots(std::vector<Dot> dots, size_t tensors, const QString& emptyText);
    const std::vector<Dot>& dots() const { return m_dots; }
    void setMarked(size_t position);

Q_SIGNALS:
    void picked(size_t position);

protected:
    QString hoverText(QPointF point) const override;
    void drawForeground(QPainter* painter, const QRectF& rect) override;
    void mouseReleaseEvent(QMouseEvent* event) override;

private:
    QPointF centreOf(const Dot& dot) const;
    const Dot* dotNear(QPointF point) const;

    std::vector<Dot> m_dots;
    std::optional<size_t> m_marked;
};

} // namespace ws
