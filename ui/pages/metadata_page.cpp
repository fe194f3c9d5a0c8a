#include "ui/pages/metadata_page.h"

#include <QFontDatabase>
#include <QHeaderView>

namespace ws {

MetadataPage::MetadataPage() {
    m_table->setObjectName("metadata");
    m_table->setModel(m_keys);
    m_table->setColumnWidths({36, 14, 0});
    m_table->setTextElideMode(Qt::ElideRight);
    m_table->continueFrom(*m_filter);
    connect(m_filter, &QLineEdit::textChanged, this, &MetadataPage::refresh);
    connect(m_table->selectionModel(), &QItemSelectionModel::currentRowChanged, this, &MetadataPage::showRow);

    auto* filterRow = new QHBoxLayout;
    filterRow->setContentsMargins(12, 8, 12, 8);
    filterRow->addWidget(m_filter);
    auto* list = new QWidget;
    auto* rows = new QVBoxLayout(list);
    rows->setContentsMargins({});
    rows->setSpacing(0);
    rows->addLayout(filterRow);
    rows->addWidget(m_table, 1);

    auto* outer = new QVBoxLayout(this);
    outer->setContentsMargins({});
    outer->addWidget(rememberedSplitter("metadata", Qt::Horizontal, {list, makeDetails()}, {600, 320}, 0));
}

QWidget* MetadataPage::makeDetails() {
    m_title->setFont(scaledFont(1.08, QFont::DemiBold));
    m_text->setAccessibleName(tr("The selected value"));
    m_text->setReadOnly(true);
    m_text->setAcceptDrops(false);
    m_text->setFont(QFontDatabase::systemFont(QFontDatabase::FixedFont));
    m_array->setAccessibleName(tr("The items of the selected array"));
    m_array->setModel(m_items);
    m_array->setShowGrid(false);
    m_array->setWordWrap(false);
    m_array->setAlternatingRowColors(true);
    m_array->setTabKeyNavigation(false);
    m_array->horizontalHeader()->hide();
    m_array->horizontalHeader()->setStretchLastSection(true);
    m_array->verticalHeader()->setSectionResizeMode(QHeaderView::Fixed);
    m_array->verticalHeader()->setDefaultAlignment(Qt::AlignRight | Qt::AlignVCenter);
    m_array->verticalHeader()->setDefaultSectionSize(fontMetrics().height() + 10);
    for (QFrame* view : std::initializer_list<QFrame*>{m_text, m_array})
        view->setObjectName("card");

    auto* details = new QWidget;
    details->setMinimumWidth(200);
    auto* rows = new QVBoxLayout(details);
    rows->setContentsMargins(16, 14, 12, 12);
    rows->addWidget(m_title);
    rows->addWidget(m_caption);
    rows->addWidget(m_text, 1);
    rows->addWidget(m_array, 1);
    rows->addStretch();
    return details;
}

void MetadataPage::focusFilter() {
    m_filter->setFocus();
    m_filter->selectAll();
}

void MetadataPage::refresh() {
    m_listing.start(
        [model = snapshot()->model, filter = m_filter->text().trimmed()] { return KeysModel::rowsOf(*model, filter); },
        [this](const Result<std::vector<KeysModel::Row>>& rows) {
            m_keys->setRows(rows.value_or(std::vector<KeysModel::Row>()));
            m_table->setEmptyText(m_filter->text().isEmpty()
                                      ? tr("This model has no metadata. Its tensors are on the Tensors page.")
                                      : tr("No key passes the filter. Clear it to see them all."));
            showRow({});
        });
}

void MetadataPage::showRow(const QModelIndex& index) {
    const ValuePtr value = index.isValid() ? m_keys->row(index.row()).value : nullptr;
    const bool isArray = value && value->isArray;
    m_title->setText(value ? m_keys->row(index.row()).key : tr("No key selected"));
    m_caption->setText(value ? m_keys->row(index.row()).type : tr("Select a key to see its value in full."));
    m_items->setValue(isArray ? value : nullptr);
    m_array->setVisible(isArray);
    m_text->setVisible(value && !isArray);
    if (!value || isArray)
        return;

    constexpr size_t mostBytes = 1 << 15;
    const std::string_view text = value->string();
    m_text->setPlainText(value->itemType == ValueType::String ? displayLines(text.substr(0, mostBytes))
                                                              : value->itemText(0));
    if (text.size() > mostBytes)
        m_caption->setText(
            tr("The first %1 of %2; copy the row to get it all").arg(formatBytes(mostBytes), formatBytes(text.size())));
}

} // namespace ws
