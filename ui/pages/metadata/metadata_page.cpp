#include "ui/pages/metadata/metadata_page.h"

#include "core/edit/keys/config_edits.h"
#include "core/edit/keys/key_edits.h"
#include "ui/pages/editors/item_dialogs.h"
#include "ui/pages/editors/key_dialog.h"
#include "ui/pages/editors/setting_dialog.h"
#include "ui/pages/editors/template_dialog.h"

#include <QScrollBar>

namespace ws {
namespace {

using Origin = KeyRow::Origin;
bool isRemovable(const KeyRow& row) {
    return row.state != KeyRow::State::Removed;
}

bool isRestorable(const KeyRow& row) {
    return row.state == KeyRow::State::Changed || row.state == KeyRow::State::Removed;
}

bool hasEditableItems(const Value& value) {
    return value.isArray && value.itemType != ValueType::Array && value.size() > 0;
}

QString editingNote(const Value& value) {
    if (hasEditableItems(value))
        return msg("Double-click an item to edit it.");
    if (KeyDialog::canEdit(value))
        return {};
    return msg(value.isArray ? "An array of arrays cannot be edited."
                             : "This is too long to edit here. The command line can set it from a file.");
}

} // namespace

MetadataPage::MetadataPage() {
    m_table->setObjectName("metadata");
    m_table->setModel(m_keys);
    m_table->setColumnWidths({36, 14, 0});
    m_table->setTextElideMode(Qt::ElideRight);
    m_table->continueFrom(*m_filter);
    addCommands();
    connect(m_filter, &QLineEdit::textChanged, this, &MetadataPage::refresh);
    connect(m_table->selectionModel(), &QItemSelectionModel::currentRowChanged, this, &MetadataPage::followSelection);
    connect(m_table->selectionModel(), &QItemSelectionModel::selectionChanged, this, &MetadataPage::followSelection);

    auto* outer = new QVBoxLayout(this);
    outer->setContentsMargins({});
    outer->addWidget(rememberedSplitter("metadata", Qt::Horizontal, {makeList(), m_details}, {600, 320}, 0));
    followSelection();
}

QWidget* MetadataPage::makeList() {
    m_addButton->setObjectName("addKeyButton");
    m_addSettingButton->setObjectName("addSettingButton");
    m_templateButton->setObjectName("chatTemplate");
    connect(m_addButton, &QPushButton::clicked, m_add, &QAction::trigger);
    connect(m_addSettingButton, &QPushButton::clicked, m_addSetting, &QAction::trigger);
    connect(m_templateButton, &QPushButton::clicked, this, [this] { editChatTemplate(this, document()); });

    auto* filterRow = new QHBoxLayout;
    filterRow->setContentsMargins(12, 8, 12, 8);
    filterRow->setSpacing(6);
    filterRow->addWidget(m_filter, 1);
    filterRow->addWidget(m_addSettingButton);
    filterRow->addWidget(m_addButton);
    filterRow->addWidget(m_templateButton);
    auto* list = new QWidget;
    auto* rows = new QVBoxLayout(list);
    rows->setContentsMargins({});
    rows->setSpacing(0);
    rows->addLayout(filterRow);
    rows->addWidget(m_table, 1);
    return list;
}

void MetadataPage::addCommands() {
    const QList<QKeySequence> editKeys{Qt::Key_F2, Qt::Key_Return, Qt::Key_Enter};
    m_table->addAction(QString())->setSeparator(true);
    m_edit = addCommand(*m_table, "editKey", tr("&Edit…"), editKeys, [this] { editKey(); });
    m_remove = addCommand(*m_table, "removeKey", tr("&Remove"), {QKeySequence::Delete}, [this] { removeKeys(); });
    m_restore = addCommand(*m_table, "restoreKey", tr("Res&tore"), {}, [this] { restoreKeys(); });
    m_add = addCommand(*m_table, "addKey", tr("&Add key…"), {Qt::Key_Insert}, [this] { addKey(); });
    m_addSetting = addCommand(*m_table, "addSetting", tr("Add &setting…"), {}, [this] { addSetting(); });
    for (QAction* action : {m_edit, m_remove, m_restore})
        m_details->addButton(action);
    connect(m_table, &QAbstractItemView::doubleClicked, m_edit, &QAction::trigger);

    QTableView& items = m_details->items();
    items.setContextMenuPolicy(Qt::ActionsContextMenu);
    m_editItem = addCommand(items, "editItem", tr("&Edit item…"), editKeys, [this] { editItem(); });
    connect(&items, &QAbstractItemView::doubleClicked, m_editItem, &QAction::trigger);
}

void MetadataPage::focusFilter() {
    m_filter->setFocus();
    m_filter->selectAll();
}

void MetadataPage::startOver() {
    m_listing.abandon();
    m_wantedRow.reset();
    m_keys->setRows({});
    m_table->setEmptyText({});
    followSelection();
}

void MetadataPage::refresh() {
    if (!document())
        return;
    const Model& model = *snapshot()->model;
    m_add->setEnabled(model.format != Format::Npy);
    m_addButton->setEnabled(m_add->isEnabled());
    m_addSetting->setVisible(model.isFolder && model.components().empty());
    m_addSettingButton->setVisible(m_addSetting->isVisible());
    // A folder's rows have the name of their file there.
    if (std::exchange(m_showsFolder, model.isFolder) != model.isFolder)
        m_table->setColumnWidths({36, model.isFolder ? 21 : 14, 0});
    m_templateButton->setVisible(canHoldChatTemplate(model));
    const QString whyNone = model.format == Format::Npy ? whyKeyIsLocked(model.format, {})
                                                        : tr("This model has no metadata. Add a key to give it some.");
    m_listing.start([model = snapshot()->model, original = document()->unedited(),
                     filter = m_filter->text().trimmed()] { return keyRowsOf(*model, *original, filter); },
                    [this, whyNone](const Result<std::vector<KeyRow>>& rows) {
                        m_table->setEmptyText(m_filter->text().isEmpty()
                                                  ? whyNone
                                                  : tr("No key passes the filter. Clear it to see them all."));
                        showRows(rows.value_or(std::vector<KeyRow>()));
                    });
}

void MetadataPage::showRows(std::vector<KeyRow> rows) {
    const auto placeOf = [&rows](const KeyRow& wanted) {
        const auto found = std::ranges::find_if(rows, [&](const KeyRow& row) { return row.isSameRow(wanted); });
        return found == rows.end() ? -1 : static_cast<int>(found - rows.begin());
    };
    const bool isSameFilter = std::exchange(m_listedFilter, m_filter->text()) == m_filter->text();
    const int wanted = m_wantedRow ? placeOf(*m_wantedRow) : -1;
    int place = wanted < 0 && currentRow() ? placeOf(*currentRow()) : wanted;
    if (place < 0 && isSameFilter)
        place = std::min(m_table->currentIndex().row(), static_cast<int>(rows.size()) - 1);
    const int scroll = isSameFilter ? m_table->verticalScrollBar()->value() : 0;

    m_keys->setRows(std::move(rows));
    m_table->setCurrentIndex(m_keys->index(place, 0));
    m_table->doItemsLayout();
    m_table->verticalScrollBar()->setValue(scroll);
    if (wanted >= 0) {
        m_wantedRow.reset();
        m_table->scrollTo(m_table->currentIndex());
    }
    followSelection();
}

const KeyRow* MetadataPage::currentRow() const {
    const QModelIndex index = m_table->currentIndex();
    return index.isValid() ? &m_keys->rows()[static_cast<size_t>(index.row())] : nullptr;
}

QString MetadataPage::whyReadOnly(const KeyRow& row) const {
    return row.origin == Origin::Key && document() ? whyKeyIsLocked(document()->model().format, row.key) : QString();
}

std::vector<KeyRow> MetadataPage::selectedRows(bool (*qualifies)(const KeyRow&)) const {
    std::vector<KeyRow> rows;
    // A damaged file may repeat a key.
    std::set<std::pair<QString, std::string_view>> seen;
    for (const QItemSelectionRange& range : m_table->selectionModel()->selection()) {
        for (int place = range.top(); place <= range.bottom(); ++place) {
            const KeyRow& row = m_keys->rows()[static_cast<size_t>(place)];
            if (row.origin != Origin::TemplateFile && whyReadOnly(row).isEmpty() && qualifies(row) &&
                seen.emplace(row.origin == Origin::Config ? row.type : QString(), row.key).second)
                rows.push_back(row);
        }
    }
    return rows;
}

void MetadataPage::followSelection() {
    const KeyRow* row = currentRow();
    const QString whyNot = row ? whyReadOnly(*row) : QString();
    const bool isEditable = row && whyNot.isEmpty() && row->state != KeyRow::State::Removed;
    m_edit->setEnabled(isEditable && (KeyDialog::canEdit(*row->value) || hasEditableItems(*row->value)));
    m_editItem->setEnabled(isEditable && hasEditableItems(*row->value));
    m_remove->setEnabled(!selectedRows(isRemovable).empty());
    m_restore->setEnabled(!selectedRows(isRestorable).empty());
    m_details->present(row, isEditable ? editingNote(*row->value) : whyNot);
}

void MetadataPage::addKey() {
    auto* dialog = new KeyDialog(this, *document(), std::nullopt);
    connect(dialog, &QDialog::accepted, this, [this, dialog] { selectOnceListed({.key = dialog->key()}); });
    dialog->start();
}

void MetadataPage::addSetting() {
    const KeyRow* row = currentRow();
    auto* dialog = new SettingDialog(this, *document(), row && row->origin == Origin::Config ? row->type : QString());
    connect(dialog, &QDialog::accepted, this,
            [this, dialog] { selectOnceListed({Origin::Config, dialog->keyPath(), dialog->file()}); });
    dialog->start();
}

void MetadataPage::selectOnceListed(KeyRow row) {
    m_wantedRow = std::move(row);
    m_filter->clear();
    m_table->setFocus();
    refresh();
}

void MetadataPage::editKey() {
    const KeyRow& row = *currentRow();
    if (row.origin == Origin::TemplateFile)
        editChatTemplate(this, document(), row.type);
    else if (row.origin == Origin::Config)
        (new SettingDialog(this, *document(), row.type, row.key, row.json))->start();
    else if (row.isChatTemplate() && document()->model().format == Format::Gguf)
        editChatTemplate(this, document(), displayText(row.key));
    else if (KeyDialog::canEdit(*row.value))
        (new KeyDialog(this, *document(), row.key))->start();
    else
        editItem();
}

void MetadataPage::editItem() {
    const auto index = static_cast<size_t>(std::max(m_details->items().currentIndex().row(), 0));
    (new ItemDialog(this, *document(), currentRow()->key, *currentRow()->value, index))->start();
}

void MetadataPage::removeKeys() {
    applyEdit(this, document(), [rows = selectedRows(isRemovable)](Draft& draft) {
        for (const KeyRow& row : rows) {
            if (row.origin == Origin::Config)
                removeConfigValueAndEmptySections(draft, row.type, row.key);
            else
                removeKey(draft, row.key);
        }
    });
}

void MetadataPage::restoreKeys() {
    applyEdit(this, document(), [rows = selectedRows(isRestorable), original = document()->unedited()](Draft& draft) {
        for (const KeyRow& row : rows) {
            if (row.origin == Origin::Config)
                restoreConfigValue(draft, row.type, row.key, *original);
            else
                restoreKey(draft, row.key, original->metadata());
        }
    });
}

} // namespace ws
