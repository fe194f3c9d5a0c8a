#include "ui/pages/quality/quality_report.h"

#include "core/analysis/figures.h"
#include "core/quality/quality_text.h"
#include "ui/charts/save_picture.h"
#include "ui/style/plain_text.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/file_prompts.h"

namespace ws {

QualityReport::QualityReport()
    : m_headline(plainLabel({}, LabelStyle::Title)),
      m_words(wrappingLabel()),
      m_figures(wrappingLabel({}, LabelStyle::Muted)),
      m_presets(new QPushButton(tr("Measure the presets up to this size"))),
      m_shifts(new RowsModel(
          {{tr("Gained")}, {tr("Points"), Qt::AlignRight}, {tr("Lost")}, {tr("Points"), Qt::AlignRight}}, this)) {
    m_headline->setObjectName("qualityHeadline");
    m_words->setObjectName("qualityWords");
    m_figures->setObjectName("qualityFigures");
    m_chart->chart()->setMargins({8, 7, 32, 0});
    m_tabs->setObjectName("qualityTabs");
    m_tabs->addTab(makeSizePanel(), tr("Against size"));
    m_tabs->addTab(makeShiftPanel(), tr("Tokens that moved"));

    auto* byToken = new QVBoxLayout;
    byToken->setSpacing(8);
    byToken->addWidget(onCard(chartWithSaveButton(m_histogram, "divergence-by-token")), 2);
    byToken->addWidget(onCard(m_text), 3);
    auto* columns = new QHBoxLayout;
    columns->setSpacing(8);
    columns->addLayout(byToken, 1);
    columns->addWidget(onCard(m_tabs), 1);
    auto* rows = new QVBoxLayout(this);
    rows->setContentsMargins({});
    rows->setSpacing(3);
    rows->addWidget(m_headline);
    rows->addWidget(m_words);
    rows->addWidget(m_figures);
    rows->addSpacing(6);
    rows->addLayout(columns, 1);
}

QWidget* QualityReport::makeSizePanel() {
    m_presets->setObjectName("measurePresets");
    m_presets->setToolTip(
        tr("Quantizes the reference to each preset that is no larger, with an importance matrix from the "
           "built-in text, and measures it. Nothing is kept on the disk."));
    connect(m_presets, &QPushButton::clicked, this, &QualityReport::presetsWanted);
    QPushButton* save = linkButton(tr("Save as Markdown…"));
    save->setObjectName("saveQuality");
    connect(save, &QPushButton::clicked, this, &QualityReport::saveMarkdown);
    auto* buttons = new QHBoxLayout;
    buttons->setContentsMargins(8, 0, 4, 6);
    buttons->addWidget(m_presets);
    buttons->addStretch();
    buttons->addWidget(save);
    auto* panel = new QWidget;
    auto* rows = new QVBoxLayout(panel);
    rows->setContentsMargins({});
    rows->addWidget(chartWithSaveButton(m_chart, "divergence-against-size"), 1);
    rows->addLayout(buttons);
    return panel;
}

QWidget* QualityReport::makeShiftPanel() {
    m_shifts->cell = std::bind_front(&QualityReport::shiftCell, this);
    auto* table = new DataTable(tr("Tokens that moved"));
    table->setObjectName("movedTokens");
    table->setModel(m_shifts);
    table->setColumnWidths({0, 9, 17, 9});
    table->setEmptyText(tr("No token has gained or lost any probability."));
    return table;
}

QVariant QualityReport::shiftCell(size_t row, int column, int role) const {
    const std::vector<TokenShift>& shifts = column < 2 ? m_quality->divergence.gained : m_quality->divergence.lost;
    if (row >= shifts.size())
        return {};
    const TokenShift& shift = shifts[row];
    if (role == Qt::ToolTipRole)
        return plainToolTip(
            msg("Mean probability of %1: %2", quotedToken(*m_quality, shift.token), describeShift(shift)));
    if (role != Qt::DisplayRole)
        return {};
    const QString points =
        (column < 2 ? "+" : "−") + QString::number(100 * std::abs(shift.after - shift.before), 'f', 3);
    return column % 2 == 0 ? quotedToken(*m_quality, shift.token) : points;
}

void QualityReport::present(const QualityPtr& quality, std::vector<QualityPtr> results, bool hasEveryPreset,
                            bool isVoice) {
    if (std::exchange(m_quality, quality) != quality)
        m_tabs->setCurrentIndex(isVoice ? 1 : 0);
    m_results = std::move(results);
    m_headline->setText(qualityHeadline(*quality));
    m_words->setText(
        (explainQuality(*quality) + ' ' + describeStanding(*quality, m_results, hasEveryPreset)).trimmed());
    m_figures->setText(msg("KL divergence %1 · perplexity %2 against %3 · %4 against %5 · %6",
                           describeDivergence(quality->divergence), formatFigure(quality->perplexity),
                           formatFigure(quality->referencePerplexity), formatDecimalBytes(quality->bytes),
                           formatDecimalBytes(quality->referenceBytes), describeReading(*quality)));
    m_histogram->setTokens(quality->divergence.tokens);
    m_text->present(quality);
    m_shifts->refresh(std::max(quality->divergence.gained.size(), quality->divergence.lost.size()));
    std::vector<DivergenceChart::Dot> dots;
    dots.reserve(m_results.size());
    for (const QualityPtr& result : m_results)
        dots.push_back(
            {QString(result->label).remove(".gguf"), result->bytes, result->divergence.mean, result == quality});
    m_chart->setPoints(std::move(dots));
    setPictureTitle(*this, msg("%1 against %2", quality->label, quality->referenceLabel));
}

void QualityReport::saveMarkdown() {
    saveFileAs(
        window(), {tr("Save the results"), "quality.md", {tr("Markdown (*.md)")}},
        [results = m_results](const QString& /*path*/) { return QByteArray::fromStdString(qualityMarkdown(results)); });
}

} // namespace ws
