#pragma once

#include "core/analysis/moved_tokens.h"
#include "ui/charts/histogram_chart.h"
#include "ui/document/comparison.h"
#include "ui/widgets/data_table.h"
#include "ui/widgets/refinement_line.h"

#include <QLabel>
#include <QStandardItemModel>
#include <QTabWidget>

namespace ws {

/// One pair of a comparison: its figures, its error histogram, and for a head or embeddings the tokens that moved.
class PairDetails : public QFrame {
    Q_OBJECT

public:
    PairDetails();

    void present(const PairedModelsPtr& paired, size_t index, bool isRounded);
    void clear();

private:
    QWidget* makeHistogramTab();
    QWidget* makeTokensTab();
    void showError(const TensorPair& pair, const ErrorStats& error);
    void findTokens(const PairedModelsPtr& paired, size_t index);
    void showTokens(const std::vector<MovedToken>& tokens);

    ElidedLabel* m_title = new ElidedLabel(Ink::Text);
    QLabel* m_about;
    QLabel* m_figures;
    QTabWidget* m_tabs = new QTabWidget;
    RefinementLine* m_line = new RefinementLine;
    HistogramChart* m_chart = new HistogramChart(HistogramChart::Kind::Errors);
    DataTable* m_tokenTable = new DataTable(tr("Moved tokens"));
    QStandardItemModel* m_tokens = new QStandardItemModel(this);
    LatestJob m_findingTokens;
};

} // namespace ws
