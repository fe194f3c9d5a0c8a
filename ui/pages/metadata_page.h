#pragma once

#include "ui/pages/metadata_models.h"
#include "ui/pages/page.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/data_table.h"

#include <QPlainTextEdit>
#include <QTableView>

namespace ws {

/// The keys of a model, read-only, with the selected one in full beside them.
class MetadataPage : public Page {
    Q_OBJECT

public:
    MetadataPage();

    void focusFilter();

protected:
    void refresh() override;

private:
    QWidget* makeDetails();
    void showRow(const QModelIndex& index);

    KeysModel* m_keys = new KeysModel(this);
    ItemsModel* m_items = new ItemsModel(this);
    QLineEdit* m_filter = filterField(tr("Filter by key or value"));
    DataTable* m_table = new DataTable(tr("Metadata"));
    ElidedLabel* m_title = new ElidedLabel(Ink::Text);
    ElidedLabel* m_caption = new ElidedLabel;
    QPlainTextEdit* m_text = new QPlainTextEdit;
    QTableView* m_array = new QTableView;
    LatestRequest m_listing;
};

} // namespace ws
