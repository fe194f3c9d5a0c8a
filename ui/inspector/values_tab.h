#pragma once

#include "core/analysis/value_stats.h"
#include "ui/charts/histogram_chart.h"
#include "ui/inspector/inspector_tab.h"
#include "ui/inspector/number_grid.h"
#include "ui/widgets/refinement_line.h"

#include <QLabel>

namespace ws {

/// The histogram, the figures and the numbers of a tensor.
class ValuesTab : public InspectorTab {
    Q_OBJECT

public:
    ValuesTab();

    NumberGrid& numbers() const { return *m_numbers; }

protected:
    void start() override;
    void clear() override;

private:
    QLayout* makeFigures();
    void showStats(const ValueStats& stats);

    RefinementLine* m_line = new RefinementLine;
    HistogramChart* m_chart = new HistogramChart(HistogramChart::Kind::Values);
    std::vector<QLabel*> m_figures;
    NumberGrid* m_numbers = new NumberGrid;
};

} // namespace ws
