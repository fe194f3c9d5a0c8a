#pragma once

#include "ui/charts/bits_chart.h"
#include "ui/charts/histogram_chart.h"
#include "ui/inspector/error_survey.h"
#include "ui/inspector/reference_prompt.h"
#include "ui/widgets/data_table.h"
#include "ui/widgets/refinement_line.h"

#include <QStandardItemModel>

namespace ws {

/// What quantizing does to a tensor: histograms and figures for the chosen types, and all types by their size.
class ErrorTab : public InspectorTab {
    Q_OBJECT

public:
    ErrorTab();

    ReferencePrompt& prompt() const { return *m_prompt; }
    void toggle(Type type);

protected:
    void start() override;
    void clear() override;

private:
    using Findings = std::vector<const ErrorSurvey::Finding*>;

    QWidget* makeContent();
    void fillTypeMenu(QMenu& menu);
    std::vector<Type> shownTypes() const;
    void present();
    void showChosen(const Findings& shown, const QString& emptyText);
    void showFigures(const Findings& shown);
    void showRemarks(const Findings& shown);

    ErrorSurvey m_survey;
    std::optional<std::vector<Type>> m_chosen;                         ///< absent until the user chooses
    std::vector<std::pair<const ErrorSurvey::Finding*, bool>> m_drawn; ///< what is shown, and whether it was final
    QScrollArea* m_content = scrolling();
    ReferencePrompt* m_prompt = new ReferencePrompt;
    QPushButton* m_types = nullptr;
    RefinementLine* m_line = new RefinementLine;
    HistogramChart* m_histograms = new HistogramChart(HistogramChart::Kind::Errors);
    QStandardItemModel* m_figures = new QStandardItemModel(this);
    DataTable* m_table = new DataTable(tr("Error by type"));
    BitsChart* m_bits = new BitsChart;
    QLabel* m_remarks;
    QPushButton* m_requantize = linkButton(tr("See what encoding it again would add"));
};

} // namespace ws
