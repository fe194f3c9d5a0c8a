#include "ui/shell/edit_flows.h"

#include "core/edit/encode/retype.h"
#include "core/edit/tensors/shards.h"
#include "core/formats/open.h"
#include "ui/dialogs/editing/add_tensors_dialog.h"
#include "ui/dialogs/editing/rename_dialog.h"
#include "ui/dialogs/editing/split_dialog.h"
#include "ui/dialogs/quantize/quantize_dialog.h"
#include "ui/widgets/edit_prompt.h"
#include "ui/widgets/file_prompts.h"

namespace ws {

EditFlows::EditFlows(QWidget& window, Workspace& workspace, ExportFlow& exports)
    : QObject(&window), m_window(window), m_workspace(workspace), m_exports(exports) {}

QCoro::Task<> EditFlows::run(EditDialog* dialog) {
    const QPointer document = m_workspace.current();
    const SnapshotPtr before = document->snapshot();
    const int choice = co_await runDialog(dialog);
    if (choice == QDialog::Rejected)
        co_return;
    auto committing = commitPlanned(&m_window, document, before, dialog->edit().result, dialog->edit().summary,
                                    dialog->nameAfter(before->suggestedName));
    const bool isCommitted = co_await committing;
    if (isCommitted && choice == EditDialog::AddAndExport)
        m_exports.start(document, {});
}

void EditFlows::quantize() {
    if (const QString refusal = whyNotQuantizable(*model()); !refusal.isEmpty()) {
        showError(&m_window, tr("Cannot quantize"), refusal);
        return;
    }
    std::vector<ModelPtr> others;
    for (const Document* document : m_workspace.documents()) {
        if (document != m_workspace.current() && document->model().format == Format::Gguf)
            others.push_back(document->snapshot()->model);
    }
    std::erase_if(m_recipes, [this](const auto& entry) { return !m_workspace.find(entry.first); });
    const quint64 id = m_workspace.current()->id();
    auto* dialog = new QuantizeDialog(model(), others, m_recipes[id], &m_window);
    connect(dialog, &QDialog::finished, this, [this, dialog, id] { m_recipes[id] = dialog->recipe(); });
    run(dialog);
}

void EditFlows::split() {
    run(new SplitDialog(model(), &m_window));
}

void EditFlows::merge() {
    applyEdit(&m_window, m_workspace.current(), mergeIntoOneFile);
}

void EditFlows::rename(const std::vector<std::string>& selection, bool isByPattern) {
    run(new RenameDialog(model(), selection, isByPattern, &m_window));
}

void EditFlows::remove(const std::vector<std::string>& names) {
    applyEdit(&m_window, m_workspace.current(), [names](Draft& draft) { removeTensors(draft, names); });
}

void EditFlows::changeType(const std::vector<std::string>& names, Type type) {
    applyEdit(&m_window, m_workspace.current(), [names, type](Draft& draft) { ws::changeType(draft, names, type); });
}

void EditFlows::addFrom(const ModelPtr& other) {
    run(new AddTensorsDialog(model(), other, &m_window));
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
