#pragma once

#include "ui/charts/chart_view.h"
#include "ui/charts/scale.h"

class QCategoryAxis;

namespace ws {

/// A chart with two numeric axes, hover values, and a message for when there is nothing to draw. Its series are in the
/// units of Scale::positionOf.
class PlotView : public ChartView {
    Q_OBJECT

public:
    QSize sizeHint() const override { return minimumSize(); }

protected:
    struct Axis {
        QString title;
        Scale scale;
        std::optional<Tick> floor; ///< a tick for what is below the scale; those near it are left out
    };

    explicit PlotView(const QString& name);

    void setAxes(const Axis& across, const Axis& up);
    bool hasAxes() const;
    const Scale& across() const { return m_across.scale; }
    const Scale& up() const { return m_up.scale; }
    void addSeries(QAbstractSeries* series);

    /// Removes the series and the axes.
    void showOnly(const QString& message);

    /// Where a position of the scales is in the view.
    QPointF pointOf(QPointF position) const;

    virtual QString hoverText(QPointF point) const = 0;

    void drawForeground(QPainter* painter, const QRectF& rect) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;

private:
    void placeTicks();

    Axis m_across;
    Axis m_up;
    QCategoryAxis* m_bottom;
    QCategoryAxis* m_left;
    QString m_message;
};

} // namespace ws
