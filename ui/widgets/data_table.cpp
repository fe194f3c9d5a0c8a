#include "ui/widgets/data_table.h"

#include "ui/style/theme.h"
#include "ui/style/type_colours.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/file_prompts.h"

#include <QApplication>
#include <QClipboard>
#include <QHeaderView>
#include <QPainter>

namespace ws {
namespace {

/// A cell that a spreadsheet reads as one piece of text, and never as a formula.
QString spreadsheetCell(QString text, QChar separator) {
    bool isNumber = false;
    text.toDouble(&isNumber);
    const QString start = text.trimmed().left(1);
    if (!isNumber && !start.isEmpty() && QStringView(u"=+-@").contains(start))
        text.prepend('\'');
    if (text.contains(separator) || text.contains('"') || text.contains('\n'))
        text = '"' + text.replace('"', "\"\"") + '"';
    return text;
}

QString rowText(const QModelIndex& row, QChar separator) {
    QStringList cells;
    for (int column = 0; column < row.model()->columnCount(row.parent()); ++column) {
        const QModelIndex cell = row.siblingAtColumn(column);
        const QVariant exact = cell.data(ExportRole);
        cells << spreadsheetCell((exact.isValid() ? exact : cell.data()).toString(), separator);
    }
    return cells.join(separator);
}

/// A group stands for the rows under it.
void appendLeaves(const QModelIndex& row, QChar separator, QStringList& lines) {
    const int children = row.model()->rowCount(row);
    if (children == 0)
        lines << rowText(row, separator);
    for (int child = 0; child < children; ++child)
        appendLeaves(row.model()->index(child, 0, row), separator, lines);
}

} // namespace

QStandardItem* numberItem(const QString& text, const QVariant& exact) {
    auto* item = new QStandardItem(text);
    item->setData(exact, ExportRole);
    item->setTextAlignment(Qt::AlignRight | Qt::AlignVCenter);
    return item;
}

void CellDelegate::paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const {
    QStyleOptionViewItem cell = option;
    initStyleOption(&cell, index);
    const bool isSelected = cell.state.testFlag(QStyle::State_Selected);
    if (isSelected)
        painter->fillRect(cell.rect, ink(Ink::Selection));
    cell.state &= ~(QStyle::State_Selected | QStyle::State_MouseOver | QStyle::State_HasFocus);
    cell.features &= ~QStyleOptionViewItem::Alternate;
    if (!cell.features.testFlag(QStyleOptionViewItem::HasCheckIndicator))
        cell.rect.adjust(5, 0, -5, 0);

    if (index.data(ChoiceRole).toBool()) {
        icon("chevron", Ink::Muted).paint(painter, QRect(cell.rect.right() - 14, cell.rect.center().y() - 7, 16, 16));
        cell.rect.adjust(0, 0, -14, 0);
    }
    if (const auto type = index.data(TypeRole).value<Type>())
        cell.rect.adjust(qRound(paintTypeBadge(*painter, QRectF(cell.rect).adjusted(3, 0, 0, 0), type)) + 5, 0, 0, 0);
    if (const QVariant share = index.data(ShareRole); share.isValid()) {
        const int room = cell.rect.width() - cell.fontMetrics.horizontalAdvance("000.0 MiB") - 8;
        const QRectF track(cell.rect.left() + 3, cell.rect.center().y() - 1, std::max(room, 0), 4);
        painter->fillRect(track, ink(Ink::Line));
        painter->fillRect(QRectF(track.topLeft(), QSizeF(track.width() * share.toDouble(), track.height())),
                          ink(Ink::Muted));
    }
    cell.widget->style()->drawControl(QStyle::CE_ItemViewItem, &cell, painter, cell.widget);

    if (option.state.testFlag(QStyle::State_HasFocus) && option.state.testFlag(QStyle::State_KeyboardFocusChange))
        painter->fillRect(option.rect.adjusted(0, option.rect.height() - 1, 0, 0), ink(Ink::Accent));
}

QSize CellDelegate::sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const {
    return {QStyledItemDelegate::sizeHint(option, index).width() + 10, option.fontMetrics.height() + m_padding};
}

DataTable::DataTable(const QString& name) {
    setAccessibleName(name);
    setFrameShape(QFrame::NoFrame);
    setItemDelegate(new CellDelegate(this));
    setUniformRowHeights(true);
    setAlternatingRowColors(true);
    setRootIsDecorated(false);
    setTextElideMode(Qt::ElideMiddle);
    setSelectionMode(ExtendedSelection);
    setContextMenuPolicy(Qt::ActionsContextMenu);
    // The delegate paints the selection, so that badges and muted text keep their colours.
    QPalette unlit;
    unlit.setColor(QPalette::Highlight, Qt::transparent);
    setPalette(unlit);

    QAction* copy = addAction(tr("&Copy"), QKeySequence::Copy, this,
                              [this] { QApplication::clipboard()->setText(selectionText()); });
    copy->setShortcutContext(Qt::WidgetShortcut);
    addAction(tr("&Save as CSV…"), this, &DataTable::saveCsv);
}

void DataTable::saveCsv() {
    const QString name = accessibleName().toLower().replace(' ', '-') + ".csv";
    saveFileAs(this, {tr("Save as CSV"), QDir::home().filePath(name), {tr("CSV file (*.csv)")}},
               [this](const QString&) { return csvText().toUtf8(); });
}

QToolButton* DataTable::makeSaveButton() {
    QToolButton* button = iconButton("save", tr("Save as CSV"));
    connect(button, &QToolButton::clicked, this, &DataTable::saveCsv);
    return button;
}

void DataTable::setEmptyText(const QString& text) {
    m_emptyText = text;
    viewport()->update();
}

void DataTable::continueFrom(QWidget& field) {
    QAction* down = field.addAction(QString(), Qt::Key_Down, this, [this] {
        if (!selectionModel()->hasSelection())
            setCurrentIndex(model()->index(0, 0));
        setFocus();
    });
    down->setShortcutContext(Qt::WidgetShortcut);
}

void DataTable::setColumnWidths(const QList<int>& characters) {
    header()->setStretchLastSection(false);
    for (int column = 0; column < characters.size(); ++column) {
        header()->setSectionResizeMode(column,
                                       characters[column] == 0 ? QHeaderView::Stretch : QHeaderView::Interactive);
        if (characters[column] > 0)
            setColumnWidth(column, characters[column] * fontMetrics().horizontalAdvance('0') + 16);
    }
}

QString DataTable::selectionText() const {
    QStringList lines;
    for (const QItemSelectionRange& range : selectionModel()->selection()) {
        for (int row = range.top(); row <= range.bottom(); ++row)
            appendLeaves(model()->index(row, 0, range.parent()), '\t', lines);
    }
    return lines.join('\n');
}

QString DataTable::csvText() const {
    QStringList titles;
    for (int column = 0; column < model()->columnCount(); ++column)
        titles << spreadsheetCell(model()->headerData(column, Qt::Horizontal).toString(), ',');
    QStringList lines{titles.join(',')};
    for (int row = 0; row < model()->rowCount(); ++row)
        appendLeaves(model()->index(row, 0), ',', lines);
    return lines.join("\r\n") + "\r\n";
}

void DataTable::paintEvent(QPaintEvent* event) {
    QTreeView::paintEvent(event);
    if (model() && model()->rowCount() > 0)
        return;
    QPainter painter(viewport());
    painter.setPen(ink(Ink::Muted));
    painter.drawText(viewport()->rect().adjusted(24, 0, -24, 0), Qt::AlignCenter | Qt::TextWordWrap, m_emptyText);
}

void DataTable::resizeEvent(QResizeEvent* event) {
    for (const auto& [column, characters] : std::as_const(m_spareColumns).asKeyValueRange())
        setColumnHidden(column, width() < characters * fontMetrics().horizontalAdvance('0'));
    QTreeView::resizeEvent(event);
}

void DataTable::drawBranches(QPainter* painter, const QRect& rect, const QModelIndex& index) const {
    if (selectionModel()->isSelected(index))
        painter->fillRect(rect, ink(Ink::Selection));
    if (!model()->hasChildren(index))
        return;
    painter->save();
    painter->translate(rect.right() - 6, rect.center().y() + 1);
    painter->rotate(isExpanded(index) ? 0 : -90);
    icon("chevron", Ink::Muted).paint(painter, QRect(-8, -8, 16, 16));
    painter->restore();
}

} // namespace ws
