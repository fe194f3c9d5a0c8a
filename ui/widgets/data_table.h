#pragma once

#include "core/codec/type.h"

#include <QStandardItem>
#include <QStyledItemDelegate>
#include <QToolButton>
#include <QTreeView>

Q_DECLARE_METATYPE(ws::Type)

namespace ws {

/// What a model can tell a DataTable about a cell, beyond Qt's roles.
enum CellRole : uint16_t {
    TypeRole = Qt::UserRole, ///< a Type, drawn as a badge before the text
    ShareRole,               ///< 0 to 1, drawn as a bar before the text
    ExportRole,              ///< the exact value, for the clipboard and CSV
    ChoiceRole               ///< true if the cell opens a list
};

/// A right-aligned cell, with what a copy of it holds if that is not `text`.
QStandardItem* numberItem(const QString& text, const QVariant& exact);

class CellDelegate : public QStyledItemDelegate {
public:
    /// `padding` is what a row is taller than its text.
    explicit CellDelegate(QObject* parent, int padding = 10) : QStyledItemDelegate(parent), m_padding(padding) {}

    void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override;
    QSize sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const override;

private:
    int m_padding;
};

/// The window's table or tree. It copies to the clipboard, saves as CSV, and says so when it is empty.
class DataTable : public QTreeView {
    Q_OBJECT

public:
    /// `name` is read out by screen readers and suggested for the CSV file.
    explicit DataTable(const QString& name);

    void setEmptyText(const QString& text);

    /// Makes the Down key in a filter field move into the table.
    void continueFrom(QWidget& field);

    /// Widths in average characters; the column with 0 takes the room that is left.
    void setColumnWidths(const QList<int>& characters);

    /// The first column matters most, so each of these is hidden while the table is narrower than its characters.
    void setSpareColumns(const QMap<int, int>& charactersByColumn) { m_spareColumns = charactersByColumn; }

    /// The selected rows, tab-separated.
    QString selectionText() const;

    /// The header and every row.
    QString csvText() const;

    /// A button for what the context menu offers too.
    QToolButton* makeSaveButton();

protected:
    void paintEvent(QPaintEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    void drawBranches(QPainter* painter, const QRect& rect, const QModelIndex& index) const override;

private:
    void saveCsv();

    QString m_emptyText;
    QMap<int, int> m_spareColumns;
};

} // namespace ws
