#include "ui/editing/edit_flows.h"

#include "core/edit/encode/retype.h"
#include "core/edit/tensors/shards.h"
#include "core/formats/open.h"
#include "ui/editing/add_tensors_dialog.h"
#include "ui/editing/edit_dialog_flow.h"
#include "ui/editing/rename_dialog.h"
#include "ui/editing/split_dialog.h"
#include "ui/widgets/edit_prompt.h"
#include "ui/widgets/file_prompts.h"

namespace ws {

EditFlows::EditFlows(QWidget& window, Workspace& workspace, ExportFlow& exports)
    : QObject(&window), m_window(window), m_workspace(workspace), m_exports(exports) {}

void EditFlows::run(EditDialog* dialog) {
    runEditDialog(dialog, m_workspace.current(), &m_exports);
}

void EditFlows::split() {
    run(new SplitDialog(model(), &m_window));
}

void EditFlows::merge() {
    applyEdit(&m_window, m_workspace.current(), mergeIntoOneFile);
}

void EditFlows::rename(const std::vector<std::string>& selection, bool isByPattern) {
    run(new RenameDialog(model(), stored(selection), isByPattern, &m_window));
}

void EditFlows::remove(const std::vector<std::string>& names) {
    applyEdit(&m_window, m_workspace.current(), [names = stored(names)](Draft& draft) { removeTensors(draft, names); });
}

void EditFlows::changeType(const std::vector<std::string>& names, Type type) {
    applyEdit(&m_window, m_workspace.current(),
              [names = stored(names), type](Draft& draft) { ws::changeType(draft, names, type); });
}

void EditFlows::addFrom(const ModelPtr& other) {
    run(new AddTensorsDialog(model(), storedForm(other), &m_window));
}

QCoro::Task<> EditFlows::askAndAdd(bool asFolder) {
    const QPointer document = m_workspace.current();
    auto asking = askOpenPaths(&m_window, asFolder ? tr("Choose a model folder") : tr("Choose a model or an npy file"),
                               asFolder ? QFileDialog::Directory : QFileDialog::ExistingFile);
    const QStringList paths = co_await asking;
    if (paths.isEmpty())
        co_return;
    const auto opening =
        inBackground([path = paths.front()] { return std::make_shared<const Model>(openModel(path)); });
    const Result<ModelPtr> other = co_await opening;
    if (!document)
        co_return;
    if (!other) {
        showError(&m_window, tr("Cannot open"), other.error().message());
        co_return;
    }
    m_workspace.setCurrent(document);
    addFrom(*other);
}

} // namespace ws
