#pragma once

#include "ui/charts/family_chart.h"
#include "ui/charts/type_grid_view.h"
#include "ui/pages/page.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/message_list.h"

#include <QComboBox>
#include <QLabel>

namespace ws {

/// A model at a glance: its figures, its problems, and where each type is used.
class OverviewPage : public Page {
    Q_OBJECT

public:
    OverviewPage();

Q_SIGNALS:
    void familyPicked(ws::Family family, ws::Type type);
    void tensorsPicked(const std::vector<size_t>& tensors);

protected:
    void refresh() override;

private:
    QWidget* makeFigures();
    void fillChartCard();
    void fillGridCard();
    void showProblems();

    ElidedLabel* m_title = new ElidedLabel(Ink::Text);
    ElidedLabel* m_path = new ElidedLabel;
    std::vector<ElidedLabel*> m_figures;
    Card* m_problemsCard = new Card(tr("Problems"));
    MessageList* m_problems = new MessageList;
    Card* m_chartCard = new Card(tr("Types in each family"));
    FamilyChart* m_chart = new FamilyChart;
    Card* m_gridCard = new Card(tr("Types by layer and role"));
    QComboBox* m_gridChoice = new QComboBox;
    TypeGridView* m_grid = new TypeGridView;
    QLabel* m_hint;
};

} // namespace ws
