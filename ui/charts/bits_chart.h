#pragma once

#include "core/analysis/error_stats.h"
#include "ui/charts/plot_view.h"

namespace ws {

/// Error against bits per weight, with a dot for each type.
class BitsChart : public PlotView {
    Q_OBJECT

public:
    struct Dot {
        QString name;
        Type type = nullptr;
        bool isStored = false; ///< the tensor as it is, which is drawn as a square
        bool isChosen = false;
        ErrorStats error;
    };

    BitsChart();

    /// `emptyText` is shown if none of them has a figure.
    void setDots(std::vector<Dot> dots, const QString& emptyText);
    const std::vector<Dot>& dots() const { return m_dots; }
    QPointF centreOf(const Dot& dot) const;

Q_SIGNALS:
    void picked(ws::Type type);

protected:
    void restyle() override;
    QString hoverText(QPointF point) const override;
    void drawForeground(QPainter* painter, const QRectF& rect) override;
    void mouseReleaseEvent(QMouseEvent* event) override;

private:
    void rebuild();
    QPointF positionOf(const Dot& dot) const;
    void paintDot(QPainter& painter, const Dot& dot) const;
    const Dot* dotNear(QPointF point) const;

    std::vector<Dot> m_dots;
    QString m_emptyText;
};

} // namespace ws
