#include "ui/editing/edit_dialog.h"

#include "core/analysis/pending.h"

namespace ws {

EditDialog::EditDialog(ModelPtr model, const QString& title, const QString& acceptText, const QString& exportText,
                       QWidget* parent)
    : PlanDialog(title, acceptText, exportText, parent), m_model(std::move(model)) {}

void EditDialog::resizeTo(int characters, int lines) {
    const QSize wanted(characters * fontMetrics().horizontalAdvance('0'), lines * fontMetrics().height());
    resize(wanted.boundedTo(roomForDialog(*this)));
}

void EditDialog::showEdit(const Edit& edit, const QStringList& errors, const QString& summary,
                          const QStringList& warnings) {
    m_edit = edit;
    std::vector<Message> messages =
        messagesOf(errors.join('\n').split('\n', Qt::SkipEmptyParts), edit.questions, edit.notices);
    if (edit.result)
        addWarnings(messages, repeatedChangeNotices(*m_model, *edit.result) + warnings);
    showReview({messages, summary, edit.result && !edit.summary.isEmpty()});
}

} // namespace ws
