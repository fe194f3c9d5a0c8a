#include "ui/charts/chart_view.h"

#include "ui/style/theme.h"

#include <QGraphicsLayout>
#include <QWheelEvent>

namespace ws {

ChartView::ChartView(const QString& name) {
    setAccessibleName(name);
    setAcceptDrops(false);
    viewport()->setAcceptDrops(false);
    setFocusPolicy(Qt::NoFocus);
    setFrameShape(QFrame::NoFrame);
    setRenderHint(QPainter::Antialiasing);
    chart()->layout()->setContentsMargins(0, 0, 0, 0);
    chart()->setMargins({0, 0, 8, 0});
    chart()->setBackgroundRoundness(0);
}

void ChartView::restyle() {
    setBackgroundBrush(ink(Ink::Surface));
    chart()->setBackgroundBrush(ink(Ink::Surface));
    chart()->legend()->setLabelColor(ink(Ink::Text));
    chart()->legend()->setFont(font());
    for (QAbstractAxis* axis : chart()->axes()) {
        axis->setLabelsColor(ink(Ink::Muted));
        axis->setLabelsFont(font());
        axis->setTitleBrush(ink(Ink::Muted));
        axis->setTitleFont(font());
        axis->setGridLineColor(ink(Ink::Line));
        axis->setLineVisible(false);
    }
}

void ChartView::changeEvent(QEvent* event) {
    QChartView::changeEvent(event);
    if (event->type() == QEvent::PaletteChange)
        restyle();
}

// The page scrolls, not the chart.
void ChartView::wheelEvent(QWheelEvent* event) {
    event->ignore();
}

} // namespace ws
