#include "ui/shell/reference_menu.h"

#include "core/analysis/pending.h"
#include "ui/dialogs/address_dialog.h"
#include "ui/style/plain_text.h"
#include "ui/widgets/file_prompts.h"
#include "ui/widgets/prompts.h"

#include <QPointer>

namespace ws {
namespace {

QCoro::Task<> askForReference(QWidget* window, Workspace* workspace, QFileDialog::FileMode mode,
                              std::function<void()> chosen) {
    const QPointer document = workspace->current();
    auto asking = askOpenPaths(window, msg("Choose the reference"), mode);
    const QStringList paths = co_await asking;
    if (document && !paths.isEmpty()) {
        workspace->chooseReference(document, paths.front());
        chosen();
    }
}

QCoro::Task<> askForAddress(QWidget* window, Workspace* workspace, std::function<void()> chosen) {
    const QPointer document = workspace->current();
    auto* dialog = new AddressDialog(window);
    const int answer = co_await runDialog(dialog);
    if (document && answer == QDialog::Accepted) {
        workspace->chooseReference(document, dialog->address());
        chosen();
    }
}

} // namespace

void fillReferenceMenu(QMenu& menu, QWidget& window, Workspace& workspace, const std::function<void()>& chosen) {
    Document* document = workspace.current();
    if (!document)
        return;
    const Comparison& comparison = document->comparison();
    const auto add = [&](const QString& text, bool isCurrent, const std::function<void()>& choose) {
        QAction* item = menu.addAction(text, document, [choose, chosen] {
            choose();
            chosen();
        });
        item->setCheckable(isCurrent);
        item->setChecked(isCurrent);
    };
    const auto forget = [document] { document->reference().keep(nullptr); };
    if (document->hasUnsavedChanges())
        add(msg("The file on &disk, without the changes"), !comparison.chosen(), forget);
    for (const QPointer<Document> other : workspace.documents()) {
        if (other == document)
            continue;
        add(withoutMnemonic(labelWithChanges(other->model())), document->reference().follows(*other),
            [document, other] {
                if (other)
                    document->reference().follow(*other);
            });
    }
    menu.addSeparator();
    for (const auto& [text, mode] :
         {std::pair{msg("A &file…"), QFileDialog::ExistingFile}, {msg("A f&older…"), QFileDialog::Directory}})
        menu.addAction(text, &window,
                       [&window, &workspace, mode, chosen] { askForReference(&window, &workspace, mode, chosen); });
    menu.addAction(msg("An &address…"), &window,
                   [&window, &workspace, chosen] { askForAddress(&window, &workspace, chosen); });
    if (comparison.chosen() && !document->hasUnsavedChanges()) {
        menu.addSeparator();
        add(msg("&No reference"), false, forget);
    }
}

} // namespace ws
