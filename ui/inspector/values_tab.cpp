#include "ui/inspector/values_tab.h"

#include "core/analysis/figures.h"
#include "core/analysis/type_trials.h"
#include "ui/charts/save_picture.h"
#include "ui/style/plain_text.h"

#include <QGridLayout>

namespace ws {
namespace {

struct Figure {
    const char* title;
    QString (*textOf)(const ValueStats&);
};

/// A sample's count says little, but its share does.
QString amountOf(uint64_t count, const ValueStats& stats) {
    return stats.isSample ? formatShare(static_cast<double>(count) / static_cast<double>(stats.count()))
                          : formatCount(count);
}

constexpr auto figures = std::to_array<Figure>({
    {"Minimum", [](const ValueStats& stats) { return formatFigure(stats.minimum); }},
    {"Maximum", [](const ValueStats& stats) { return formatFigure(stats.maximum); }},
    {"Mean", [](const ValueStats& stats) { return formatFigure(stats.mean); }},
    {"Deviation", [](const ValueStats& stats) { return formatFigure(stats.deviation()); }},
    {"Zeros", [](const ValueStats& stats) { return amountOf(stats.zeros, stats); }},
    {"NaN", [](const ValueStats& stats) { return amountOf(stats.nans, stats); }},
    {"Infinite", [](const ValueStats& stats) { return amountOf(stats.infinities, stats); }},
});

} // namespace

ValuesTab::ValuesTab() {
    auto* tools = new QHBoxLayout;
    tools->setContentsMargins(16, 6, 8, 0);
    tools->setSpacing(2);
    tools->addWidget(m_line, 1);
    tools->addWidget(m_chart->makeLogButton());
    tools->addWidget(savePictureButton(m_chart, "values"));

    auto* rows = new QVBoxLayout(this);
    rows->setContentsMargins({});
    rows->setSpacing(0);
    rows->addLayout(tools);
    rows->addWidget(m_chart, 5);
    rows->addLayout(makeFigures());
    rows->addWidget(m_numbers, 4);
}

QLayout* ValuesTab::makeFigures() {
    constexpr int columns = 4;
    auto* grid = new QGridLayout;
    grid->setContentsMargins(16, 2, 8, 10);
    grid->setSpacing(0);
    grid->setRowMinimumHeight(2, 6);
    for (const Figure& figure : figures) {
        const auto [row, column] = std::div(static_cast<int>(m_figures.size()), columns);
        QLabel* title = plainLabel(msg(figure.title), LabelStyle::Muted);
        title->setFont(scaledFont(0.85));
        m_figures.push_back(plainLabel());
        m_figures.back()->setObjectName(figure.title);
        m_figures.back()->setTextInteractionFlags(Qt::TextSelectableByMouse);
        m_figures.back()->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
        grid->addWidget(title, 3 * row, column);
        grid->addWidget(m_figures.back(), 3 * row + 1, column);
        grid->setColumnStretch(column, 1);
    }
    return grid;
}

void ValuesTab::clear() {
    m_line->cancel();
    m_chart->showMessage({});
    m_numbers->clear();
    for (QLabel* figure : m_figures)
        figure->clear();
}

void ValuesTab::start() {
    const TensorData& values = subject()->values;
    m_line->refine(
        subject()->sources, values.elements(),
        [values](Extent extent, const Job& job) {
            const TensorData readable = readableFor(extent, values);
            ValueStats stats = measureValues(readable, extent, job);
            stats.closeUp = closeUpOf(readable, stats.histogram, extent, job);
            return stats;
        },
        [this](const Result<ValueStats>& stats) {
            if (stats) {
                showStats(*stats);
            } else {
                clear();
                m_chart->showMessage(stats.error().message());
            }
        });
    m_numbers->setValues(subject()->sources, values);
}

void ValuesTab::showStats(const ValueStats& stats) {
    m_chart->setCurves({{{}, subject()->type, stats.histogram, stats.closeUp, stats.isSample}},
                       stats.count() == 0 ? tr("This tensor has no values.")
                       : stats.isSample   ? tr("Every value in the sample is NaN or infinite.")
                                          : tr("Every value is NaN or infinite."));
    for (size_t index = 0; index < figures.size(); ++index)
        m_figures[index]->setText((stats.isSample ? "≈" : "") + figures[index].textOf(stats));
}

} // namespace ws
