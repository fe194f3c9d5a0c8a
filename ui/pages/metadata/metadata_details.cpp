#include "ui/pages/metadata/metadata_details.h"

#include "ui/style/plain_text.h"
#include "ui/widgets/data_table.h"

#include <QHeaderView>

namespace ws {

KeyDetails::KeyDetails() : m_note(wrappingLabel({}, LabelStyle::Muted)) {
    m_title->setFont(scaledFont(1.08, QFont::DemiBold));
    m_note->setObjectName("keyNote");
    m_text->setReadOnly(true);
    m_array->setObjectName("card");
    m_array->setAccessibleName(tr("The items of the selected array"));
    m_array->setModel(m_items);
    m_array->setItemDelegate(new CellDelegate(this));
    m_array->setSelectionMode(QAbstractItemView::SingleSelection);
    m_array->setShowGrid(false);
    m_array->setWordWrap(false);
    m_array->setAlternatingRowColors(true);
    m_array->setTabKeyNavigation(false);
    m_array->horizontalHeader()->hide();
    m_array->horizontalHeader()->setStretchLastSection(true);
    m_array->verticalHeader()->setSectionResizeMode(QHeaderView::Fixed);
    m_array->verticalHeader()->setDefaultAlignment(Qt::AlignRight | Qt::AlignVCenter);
    m_array->verticalHeader()->setDefaultSectionSize(fontMetrics().height() + 10);

    setMinimumWidth(200);
    m_buttons->setContentsMargins(0, 4, 0, 4);
    m_buttons->addStretch();
    auto* rows = new QVBoxLayout(this);
    rows->setContentsMargins(16, 14, 12, 12);
    for (QWidget* label : std::initializer_list<QWidget*>{m_title, m_caption, m_change, m_note})
        rows->addWidget(label);
    rows->addLayout(m_buttons);
    rows->addWidget(m_text, 1);
    rows->addWidget(m_array, 1);
    rows->addStretch();
}

void KeyDetails::addButton(QAction* action) {
    auto* button = new QPushButton(withoutMnemonic(action->text().remove('&')));
    m_buttons->insertWidget(m_buttons->count() - 1, button);
    button->setVisible(action->isEnabled());
    connect(button, &QPushButton::clicked, action, &QAction::trigger);
    connect(action, &QAction::enabledChanged, button, &QWidget::setVisible);
}

void KeyDetails::present(const KeyRow* row, const QString& note) {
    const bool isArray = row && row->value->isArray;
    m_title->setText(row ? displayText(row->key) : tr("No key selected"));
    m_caption->setText(row ? row->type : tr("Select a key to see its value in full."));
    m_change->setText(row ? pendingChangeOf(*row) : QString());
    m_change->setVisible(!m_change->text().isEmpty());
    m_note->setText(note);
    m_note->setVisible(!note.isEmpty());
    m_items->setArray(isArray ? *row : KeyRow());
    m_array->setVisible(isArray);
    m_text->setVisible(row && !isArray);
    if (!row || isArray)
        return;

    constexpr size_t mostBytes = 1 << 15;
    const std::string_view text = row->value->string();
    m_text->setJinja(row->isChatTemplate());
    m_text->setPlainText(row->value->itemType == ValueType::String ? displayLines(text.substr(0, mostBytes))
                                                                   : row->summary());
    if (text.size() > mostBytes)
        m_caption->setText(
            tr("The first %1 of %2; copy the row to get it all").arg(formatBytes(mostBytes), formatBytes(text.size())));
}

} // namespace ws
