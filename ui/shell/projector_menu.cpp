#include "ui/shell/projector_menu.h"

#include "core/analysis/pending.h"
#include "ui/style/plain_text.h"
#include "ui/widgets/file_prompts.h"

namespace ws {
namespace {

QCoro::Task<> askForProjector(QWidget* window, Workspace* workspace, Document::Side side) {
    const QPointer document = workspace->current();
    auto asking = askOpenPath(window, msg("Choose the mmproj file"), msg("GGUF files (*.gguf)"));
    const QString path = co_await asking;
    if (document && !path.isEmpty())
        workspace->chooseProjector(document, side, path);
}

} // namespace

QString projectorMenuTitle(Document::Side side) {
    return side == Document::Side::Model ? msg("Pair &with an mmproj") : msg("Pair the r&eference with an mmproj");
}

void fillProjectorMenu(QMenu& menu, QWidget& window, Workspace& workspace, Document::Side side) {
    Document* document = workspace.current();
    if (!document || !document->takesProjector(side))
        return;
    const auto add = [&](const QString& text, bool isCurrent, const std::function<void()>& choose) {
        QAction* item = menu.addAction(text, document, choose);
        item->setCheckable(true);
        item->setChecked(isCurrent);
    };
    const Reference& chosen = document->projector(side);
    add(msg("The one that is &found for it"), !chosen.side().shown,
        [document, side] { document->projector(side).keep(nullptr); });
    for (const QPointer<Document> other : workspace.documents()) {
        if (!isProjectorFile(other->model()))
            continue;
        add(withoutMnemonic(labelWithChanges(other->model())), chosen.follows(*other), [document, side, other] {
            if (other)
                document->projector(side).follow(*other);
        });
    }
    if (chosen.side().shown && !chosen.followsAny())
        add(withoutMnemonic(chosen.side().shown->label()), true, [] {});
    menu.addSeparator();
    menu.addAction(msg("&A file…"), &window,
                   [&window, &workspace, side] { askForProjector(&window, &workspace, side); });
}

void addProjectorMenus(QMenu& menu, QWidget& window, Workspace& workspace) {
    menu.addSeparator();
    for (const Document::Side side : {Document::Side::Model, Document::Side::Reference}) {
        if (!workspace.current() || !workspace.current()->takesProjector(side))
            continue;
        // A menu that is cleared keeps its submenus, so each is made once.
        const QString name = QString("projectorsOfSide%1").arg(static_cast<int>(side));
        auto* files = menu.findChild<QMenu*>(name);
        if (!files)
            files = new QMenu(projectorMenuTitle(side), &menu);
        files->setObjectName(name);
        files->clear();
        fillProjectorMenu(*files, window, workspace, side);
        menu.addMenu(files);
    }
}

} // namespace ws
