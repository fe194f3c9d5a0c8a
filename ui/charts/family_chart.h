#pragma once

#include "ui/charts/chart_view.h"
#include "ui/document/document.h"

class QBarCategoryAxis;
class QHorizontalStackedBarSeries;
class QValueAxis;

namespace ws {

/// A bar for each family of tensors, stacked by type.
class FamilyChart : public ChartView {
    Q_OBJECT

public:
    enum class Measure : uint8_t { Bytes, Parameters, Tensors };

    FamilyChart();

    void setSnapshot(SnapshotPtr snapshot);
    void setMeasure(Measure measure);

Q_SIGNALS:
    void picked(ws::Family family, ws::Type type);

protected:
    void restyle() override;

private:
    void rebuild();
    void addBars(Type type, const std::vector<Family>& families, double unit);
    uint64_t amountOf(const Tally& tally) const;

    SnapshotPtr m_snapshot;
    Measure m_measure = Measure::Bytes;
    QHorizontalStackedBarSeries* m_series;
    QBarCategoryAxis* m_familyAxis;
    QValueAxis* m_amountAxis;
};

} // namespace ws
