#pragma once

#include "ui/charts/error_grid_view.h"
#include "ui/pages/compare/compare_tabs.h"
#include "ui/pages/compare/pair_details.h"
#include "ui/pages/compare/pair_list_model.h"
#include "ui/pages/page.h"
#include "ui/widgets/as_on_disk_box.h"
#include "ui/widgets/message_list.h"

#include <QComboBox>
#include <QStackedWidget>

namespace ws {

/// A model against its reference.
class ComparePage : public Page {
    Q_OBJECT

public:
    ComparePage();

    void setComparison(Comparison* comparison);

Q_SIGNALS:
    /// A menu of references is about to open, and is empty.
    void referencesWanted(QMenu& menu);

protected:
    void refresh() override;
    void showEvent(QShowEvent* event) override;

private:
    QWidget* makeInvitation();
    QLayout* makeHeader();
    QWidget* makeGridPanel();
    QWidget* makeWorstPanel();
    QWidget* makeTablePanel();
    void restart();
    void showTitle();
    void showMessages();
    void showResults();
    void showWorst();
    void showGridOf(size_t pair);
    void select(size_t pair);

    QPointer<Comparison> m_comparison;
    QStackedWidget* m_stack = new QStackedWidget;
    ElidedLabel* m_title = new ElidedLabel(Ink::Text);
    QPushButton* m_reference = nullptr;
    QCheckBox* m_asOnDisk = asOnDiskBox();
    ElidedLabel* m_summary = new ElidedLabel(Ink::Text);
    ShareBar* m_progress = new ShareBar(tr("How much is compared"));
    QPushButton* m_stop = new QPushButton;
    QPushButton* m_download = primaryButton({});
    CompareTabs* m_tabs = nullptr;
    MessageList* m_messages = new MessageList;
    QWidget* m_gridPanel = nullptr;
    QComboBox* m_gridChoice = new QComboBox;
    ErrorGridView* m_grid = new ErrorGridView;
    PairListModel* m_pairs = new PairListModel(this);
    DataTable* m_table = new DataTable(tr("Comparison"));
    QStandardItemModel* m_worst = new QStandardItemModel(this);
    DataTable* m_worstTable = new DataTable(tr("Worst tensors"));
    std::vector<size_t> m_worstPairs;
    PairDetails* m_details = new PairDetails;
    QTimer m_progressTimer;
};

} // namespace ws
