#pragma once

#include "core/analysis/differences.h"
#include "ui/widgets/data_table.h"
#include "ui/widgets/message_list.h"
#include "ui/widgets/rows_model.h"

#include <QPlainTextEdit>

namespace ws {

/// The differences in one topic, over both sides of the selected one in full.
class DifferencePanel : public QWidget {
    Q_OBJECT

public:
    /// `name` is that of the table, and `subject` the title of its first column.
    DifferencePanel(const char* name, const QString& title, const QString& subject);

    void present(DifferenceList list);

    /// Shows only `text`.
    void clear(const QString& text);

protected:
    void changeEvent(QEvent* event) override;

private:
    QVariant cell(size_t row, int column, int role) const;
    void showSelected();

    DifferenceList m_list;
    MessageList* m_notes = new MessageList;
    RowsModel* m_rows;
    DataTable* m_table;
    QWidget* m_texts = new QWidget;
    std::array<QPlainTextEdit*, 2> m_sides{new QPlainTextEdit, new QPlainTextEdit};
};

} // namespace ws
