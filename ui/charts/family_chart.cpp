#include "ui/charts/family_chart.h"

#include "ui/charts/scale.h"
#include "ui/style/plain_text.h"
#include "ui/style/theme.h"
#include "ui/style/type_colours.h"

#include <QBarCategoryAxis>
#include <QBarSet>
#include <QHorizontalStackedBarSeries>
#include <QToolTip>
#include <QValueAxis>

#include <ranges>

namespace ws {
namespace {

struct Unit {
    FamilyChart::Measure measure;
    double size;
    const char* title;
};

using Measure = FamilyChart::Measure;

constexpr auto units = std::to_array<Unit>({
    {Measure::Bytes, 0x1p30, "Size (GiB)"},
    {Measure::Bytes, 0x1p20, "Size (MiB)"},
    {Measure::Bytes, 0x1p10, "Size (KiB)"},
    {Measure::Bytes, 1, "Size (bytes)"},
    {Measure::Parameters, 1e9, "Parameters (billions)"},
    {Measure::Parameters, 1e6, "Parameters (millions)"},
    {Measure::Parameters, 1e3, "Parameters (thousands)"},
    {Measure::Parameters, 1, "Parameters"},
    {Measure::Tensors, 1, "Tensors"},
});

} // namespace

FamilyChart::FamilyChart()
    : ChartView(tr("Types in each family")),
      m_series(new QHorizontalStackedBarSeries),
      m_familyAxis(new QBarCategoryAxis),
      m_amountAxis(new QValueAxis) {
    setFont(scaledFont(0.95));
    chart()->legend()->setAlignment(Qt::AlignRight);
    chart()->addSeries(m_series);
    chart()->addAxis(m_familyAxis, Qt::AlignLeft);
    chart()->addAxis(m_amountAxis, Qt::AlignBottom);
    m_series->attachAxis(m_familyAxis);
    m_series->attachAxis(m_amountAxis);
    m_series->setBarWidth(0.7);
    m_familyAxis->setTitleText(tr("Family"));
    m_familyAxis->setGridLineVisible(false);
    m_familyAxis->setTruncateLabels(false);
    m_amountAxis->setTickType(QValueAxis::TicksDynamic);
    m_amountAxis->setLabelFormat("%g");
    FamilyChart::restyle();
}

void FamilyChart::setSnapshot(SnapshotPtr snapshot) {
    m_snapshot = std::move(snapshot);
    rebuild();
}

void FamilyChart::setMeasure(Measure measure) {
    m_measure = measure;
    rebuild();
}

uint64_t FamilyChart::amountOf(const Tally& tally) const {
    return m_measure == Measure::Bytes        ? tally.bytes
           : m_measure == Measure::Parameters ? tally.parameters
                                              : tally.tensors;
}

void FamilyChart::restyle() {
    ChartView::restyle();
    m_familyAxis->setLabelsColor(ink(Ink::Text));
}

void FamilyChart::rebuild() {
    if (!m_snapshot)
        return;
    const Inventory& inventory = m_snapshot->inventory;
    std::vector<Family> families;
    QStringList titles;
    double largest = 1;
    // Bars are stacked from the bottom, and the first family belongs at the top.
    for (size_t index = familyCount; index-- > 0;) {
        double amount = 0;
        for (const auto& [type, tally] : inventory.families[index])
            amount += static_cast<double>(amountOf(tally));
        largest = std::max(largest, amount);
        if (!inventory.families[index].empty()) {
            families.push_back(static_cast<Family>(index));
            titles << familyTitle(families.back());
        }
    }
    const Unit& unit = *std::ranges::find_if(
        units, [&](const Unit& each) { return each.measure == m_measure && each.size <= largest; });
    const double step = std::max(tickStep(largest / unit.size, 5), 1 / unit.size);

    // The axis would draw a tick for each old step of the new range.
    m_amountAxis->setTickType(QValueAxis::TicksFixed);
    m_series->clear();
    constexpr int mostTypes = 24;
    for (const auto& [type, tally] : inventory.types | std::views::take(mostTypes))
        addBars(type, families, unit.size);
    m_familyAxis->setCategories(titles);
    m_amountAxis->setTitleText(msg(unit.title));
    m_amountAxis->setRange(0, largest / unit.size * 1.03);
    m_amountAxis->setTickInterval(step);
    m_amountAxis->setTickType(QValueAxis::TicksDynamic);

    const int line = fontMetrics().height() + 1;
    // Qt Charts gives an axis at most 40% of the height, and shows dots for the texts that then do not fit.
    const int bars = std::max(static_cast<int>(families.size()), 2);
    setFixedHeight(std::max(bars * (line + 11) + 4 * line + 6, m_series->count() * (line + 11) + 2 * line));
}

void FamilyChart::addBars(Type type, const std::vector<Family>& families, double unit) {
    // Qt Charts reads labels as HTML.
    auto* bars = new QBarSet(displayText(type->name).toHtmlEscaped());
    QList<qreal> amounts;
    std::vector<Tally> tallies;
    for (const Family family : families) {
        const TypeTallies& types = m_snapshot->inventory.families[static_cast<size_t>(family)];
        tallies.push_back(types.contains(type) ? types.at(type) : Tally());
        amounts << static_cast<double>(amountOf(tallies.back())) / unit;
    }
    bars->append(amounts);
    bars->setColor(typeColour(type));
    bars->setPen(Qt::NoPen);
    m_series->append(bars);

    connect(bars, &QBarSet::clicked, this, [=, this](int index) { Q_EMIT picked(families[index], type); });
    connect(bars, &QBarSet::hovered, this, [=, this](bool isOver, int index) {
        const Tally& tally = tallies[index];
        const QString text = msg("%1, %2\n%3, %4 parameters, %5", familyTitle(families[index]), type->name,
                                 counted(tally.tensors, "%1 tensor", "%1 tensors"), formatParameters(tally.parameters),
                                 formatBytes(tally.bytes));
        QToolTip::showText(QCursor::pos(), isOver ? plainToolTip(text) : QString(), this);
        viewport()->setCursor(isOver ? Qt::PointingHandCursor : Qt::ArrowCursor);
    });
}

} // namespace ws
