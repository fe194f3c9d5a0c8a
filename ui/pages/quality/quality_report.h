#pragma once

#include "ui/charts/divergence_chart.h"
#include "ui/charts/divergence_histogram.h"
#include "ui/pages/quality/coloured_text.h"
#include "ui/widgets/data_table.h"
#include "ui/widgets/rows_model.h"

#include <QLabel>
#include <QPushButton>
#include <QTabWidget>

namespace ws {

/// One measurement in words and pictures, among the others of its reference.
class QualityReport : public QWidget {
    Q_OBJECT

public:
    QualityReport();

    /// `results` include `quality`. For a voice, the tokens that moved are shown first.
    void present(const QualityPtr& quality, std::vector<QualityPtr> results, bool hasEveryPreset, bool isVoice);
    void setOffersPresets(bool isOffered) { m_presets->setEnabled(isOffered); }

Q_SIGNALS:
    void presetsWanted();

private:
    QWidget* makeSizePanel();
    QWidget* makeShiftPanel();
    QVariant shiftCell(size_t row, int column, int role) const;
    void saveMarkdown();

    QualityPtr m_quality;
    std::vector<QualityPtr> m_results;
    QLabel* m_headline;
    QLabel* m_words;
    QLabel* m_figures;
    DivergenceHistogram* m_histogram = new DivergenceHistogram;
    ColouredText* m_text = new ColouredText;
    DivergenceChart* m_chart = new DivergenceChart(tr("KL divergence"));
    QPushButton* m_presets;
    RowsModel* m_shifts;
    QTabWidget* m_tabs = new QTabWidget;
};

} // namespace ws
