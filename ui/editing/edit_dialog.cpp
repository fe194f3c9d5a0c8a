#include "ui/editing/edit_dialog.h"

#include <QScreen>

namespace ws {

EditDialog::EditDialog(ModelPtr model, const QString& title, const QString& acceptText, const QString& exportText,
                       QWidget* parent)
    : PlanDialog(title, acceptText, exportText, parent), m_model(std::move(model)) {}

void EditDialog::resizeTo(int characters, int lines) {
    const QSize wanted(characters * fontMetrics().horizontalAdvance('0'), lines * fontMetrics().height());
    resize(wanted.boundedTo(screen()->availableSize() - QSize(40, 60)));
}

void EditDialog::showEdit(const Edit& edit, const QStringList& errors, const QString& summary) {
    m_edit = edit;
    showReview({messagesOf(errors.join('\n').split('\n', Qt::SkipEmptyParts), edit.questions, edit.notices), summary,
                edit.result && !edit.summary.isEmpty()});
}

} // namespace ws
