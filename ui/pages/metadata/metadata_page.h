#pragma once

#include "ui/pages/editing_page.h"
#include "ui/pages/metadata/metadata_details.h"
#include "ui/widgets/data_table.h"

namespace ws {

/// The keys and settings of a model, with the selected one in full beside them, and the commands that change them.
class MetadataPage : public EditingPage {
    Q_OBJECT

public:
    MetadataPage();

    void focusFilter() override;

protected:
    void refresh() override;
    void startOver() override;

private:
    QWidget* makeList();
    void addCommands();
    void showRows(std::vector<KeyRow> rows);
    void followSelection();

    const KeyRow* currentRow() const;
    std::vector<KeyRow> selectedRows(bool (*qualifies)(const KeyRow&)) const;
    QString whyReadOnly(const KeyRow& row) const;

    void addKey();
    void addSetting();
    void selectOnceListed(KeyRow row);
    void editKey();
    void editItem();
    void removeKeys();
    void restoreKeys();

    KeysModel* m_keys = new KeysModel(this);
    QLineEdit* m_filter = filterField(tr("Filter by key or value"));
    QPushButton* m_addButton = new QPushButton(tr("Add key…"));
    QPushButton* m_addSettingButton = new QPushButton(tr("Add setting…"));
    QPushButton* m_templateButton = new QPushButton(tr("Chat template…"));
    DataTable* m_table = new DataTable(tr("Metadata"));
    KeyDetails* m_details = new KeyDetails;
    QAction* m_add = nullptr;
    QAction* m_addSetting = nullptr;
    QAction* m_edit = nullptr;
    QAction* m_editItem = nullptr;
    QAction* m_remove = nullptr;
    QAction* m_restore = nullptr;
    LatestRequest m_listing;
    QString m_listedFilter;
    bool m_showsFolder = false;
    std::optional<KeyRow> m_wantedRow; ///< to be selected when it is listed
};

} // namespace ws
