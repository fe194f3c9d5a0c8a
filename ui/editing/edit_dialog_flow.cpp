#include "ui/editing/edit_dialog_flow.h"

#include "ui/widgets/edit_prompt.h"
#include "ui/widgets/prompts.h"

namespace ws {

QCoro::Task<> runEditDialog(EditDialog* dialog, QPointer<Document> document, ExportFlow* exports, QString path) {
    const SnapshotPtr before = document->snapshot();
    const int choice = co_await runDialog(dialog);
    if (choice == QDialog::Rejected)
        co_return;
    auto committing = commitPlanned(dialog->parentWidget(), document, before, dialog->edit().result,
                                    dialog->edit().summary, dialog->nameAfter(before->suggestedName));
    const bool isCommitted = co_await committing;
    if (!isCommitted || choice != EditDialog::AddAndExport)
        co_return;
    if (path.isEmpty())
        exports->start(document, {});
    else
        exports->exportTo(document, path, {});
}

} // namespace ws
