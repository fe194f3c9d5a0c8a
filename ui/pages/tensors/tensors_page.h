#pragma once

#include "ui/inspector/inspector.h"
#include "ui/pages/page.h"
#include "ui/pages/tensors/tensor_list_model.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/data_table.h"

#include <QComboBox>

namespace ws {

/// Every tensor, as a table or a tree, with filters and the inspector.
class TensorsPage : public Page {
    Q_OBJECT

public:
    TensorsPage();

    DataTable& table() const { return *m_table; }
    Inspector& inspector() const { return *m_inspector; }

    /// The names of the selected tensors that the current snapshot has.
    std::vector<std::string> selectedNames() const;
    bool hasSelection() const { return !m_selectedIds.empty(); }

    /// The tensor in the row at a point of the table's viewport, or null.
    TensorPtr tensorAt(QPoint point) const;

    void filterByFamily(Family family, Type type);
    void filterByTensors(const std::vector<size_t>& tensors);
    void filterByNames(const std::vector<std::string>& names);
    void focusFilter();

    /// Forgets the filters and the selection, for another model.
    void startOver();

Q_SIGNALS:
    void selectionChanged();
    void dragStarted();

protected:
    void refresh() override;

private:
    QLayout* makeFilterRow();
    void setFilter(const TensorQuery& filter);
    void fillChoices();
    void requery();
    void showListing(std::shared_ptr<const TensorListing> listing);
    void followSelection();

    TensorListModel* m_model = new TensorListModel(this);
    DataTable* m_table;
    Inspector* m_inspector = new Inspector;
    QLineEdit* m_text = filterField(tr("Filter by name"));
    QToolButton* m_regex = new QToolButton;
    QComboBox* m_families = new QComboBox;
    QComboBox* m_types = new QComboBox;
    QPushButton* m_showAll = linkButton(tr("Show all tensors"));
    ElidedLabel* m_totals = new ElidedLabel;
    TensorQuery m_query;
    std::unordered_set<uint64_t> m_selectedIds;
    LatestRequest m_listing;
};

} // namespace ws
