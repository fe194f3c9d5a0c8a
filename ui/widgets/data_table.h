#pragma once

#include "ui/widgets/cell_delegate.h"
#include "ui/widgets/table_text.h"

#include <QCoroTask>
#include <QToolButton>
#include <QTreeView>

namespace ws {

/// The window's table or tree. It copies to the clipboard, saves as CSV, and says so when it is empty.
class DataTable : public QTreeView {
    Q_OBJECT

public:
    /// `name` is read out by screen readers and suggested for the CSV file.
    explicit DataTable(const QString& name);

    void setSelectionModel(QItemSelectionModel* selection) override;

    void setEmptyText(const QString& text);

    /// Makes the Down key in a filter field move into the table.
    void continueFrom(QWidget& field);

    /// Widths in average characters; the column with 0 takes the room that is left.
    void setColumnWidths(const QList<int>& characters);
    void setColumnCharacters(int column, int characters);

    /// These columns hold tensor names, which lose their common prefix when there is no room.
    void setNameColumns(const QList<int>& columns) { m_nameColumns = columns; }
    bool isNameColumn(int column) const { return m_nameColumns.contains(column); }

    /// The first column matters most, so each of these is hidden while the table is narrower than its characters.
    void setSpareColumns(const QMap<int, int>& charactersByColumn) { m_spareColumns = charactersByColumn; }

    /// The header and every row.
    TableText csv() const;

    /// A button for what the context menu offers too.
    QToolButton* makeSaveButton();

protected:
    void paintEvent(QPaintEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    void drawBranches(QPainter* painter, const QRect& rect, const QModelIndex& index) const override;

private:
    void copySelection();
    QCoro::Task<> saveCsv();

    /// Finishes `text` a moment at a time, so that a whole vocabulary does not stall the window.
    void gather(TableText text, const std::function<void(const QString&)>& deliver);

    QString m_emptyText;
    QList<int> m_nameColumns;
    QMap<int, int> m_spareColumns;
};

/// Tables inside `container` say in the first title of their CSV files whether they include pending changes.
void setIncludesChanges(QWidget& container, bool includesChanges);

} // namespace ws
