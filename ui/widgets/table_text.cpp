#include "ui/widgets/table_text.h"

#include "ui/widgets/cell_delegate.h"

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

} // namespace

TableText TableText::csvOf(const QAbstractItemModel& model, const QString& afterFirstTitle) {
    QStringList titles;
    for (int column = 0; column < model.columnCount(); ++column)
        titles << spreadsheetCell(
            model.headerData(column, Qt::Horizontal).toString() + (column == 0 ? afterFirstTitle : QString()), ',');
    TableText text;
    text.m_isCsv = true;
    text.m_text = titles.join(',') + "\r\n";
    if (model.rowCount() > 0)
        text.m_runs.push_back({model.index(0, 0), model.rowCount() - 1});
    return text;
}

TableText TableText::tabSeparated(const QItemSelection& rows) {
    TableText text;
    for (const QItemSelectionRange& range : rows | std::views::reverse)
        text.m_runs.push_back({range.topLeft().sibling(range.top(), 0), range.bottom()});
    return text;
}

bool TableText::writeUntil(QDeadlineTimer deadline) {
    // An ordinary table is done at once, however busy the machine is.
    constexpr int fewestRows = 1000;
    for (int written = 0; !m_runs.empty() && (written < fewestRows || !deadline.hasExpired()); ++written) {
        const QModelIndex row = m_runs.back().next;
        if (row.row() < m_runs.back().lastRow)
            m_runs.back().next = row.siblingAtRow(row.row() + 1);
        else
            m_runs.pop_back();
        if (const int children = row.model()->rowCount(row); children > 0)
            m_runs.push_back({row.model()->index(0, 0, row), children - 1});
        else
            m_text += m_isCsv ? rowText(row, ',') + "\r\n" : rowText(row, '\t') + '\n';
    }
    return m_runs.empty();
}

QString TableText::finish() {
    writeUntil(QDeadlineTimer::Forever);
    if (!m_isCsv)
        m_text.chop(1);
    return std::move(m_text);
}

} // namespace ws
