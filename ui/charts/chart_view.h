#pragma once

#include <QChartView>

namespace ws {

/// A Qt chart in the window's style.
class ChartView : public QChartView {
    Q_OBJECT

protected:
    explicit ChartView(const QString& name);

    /// Runs when the theme changes. A subclass calls it once it has its axes.
    virtual void restyle();

    void changeEvent(QEvent* event) override;
    void wheelEvent(QWheelEvent* event) override;
};

} // namespace ws
