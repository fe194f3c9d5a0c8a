#pragma once

#include "core/fit/fitter.h"
#include "ui/charts/plot_view.h"

namespace ws {

/// Divergence against size: named models as dots, one of them marked, and perhaps the curve of the best that fits.
class DivergenceChart : public PlotView {
    Q_OBJECT

public:
    struct Dot {
        QString name;
        uint64_t bytes = 0;
        double divergence = 0;
        bool isMarked = false;
    };

    /// `title` names the upright axis.
    explicit DivergenceChart(const QString& title);

    /// With a curve, only its sizes are shown.
    void setPoints(std::vector<Dot> dots, std::vector<FitPoint> curve = {});
    const std::vector<Dot>& dots() const { return m_dots; }

    /// Where a size lies, from 0 at the left of the plot to 1 at its right, and the reverse.
    double positionOf(uint64_t bytes) const;
    uint64_t bytesAt(double position) const;
    QRectF plotArea() const { return chart()->plotArea(); }

Q_SIGNALS:
    void plotAreaChanged();

protected:
    QString hoverText(QPointF point) const override;
    void drawForeground(QPainter* painter, const QRectF& rect) override;

private:
    QPointF centreOf(uint64_t bytes, double divergence) const;
    void paintNames(QPainter& painter) const;

    QString m_title;
    std::vector<Dot> m_dots;
    std::vector<FitPoint> m_curve;
    double m_unit = 1; ///< bytes in one of the level axis
};

} // namespace ws
