#include "ui/quantize/quantize_flow.h"

#include "ui/editing/edit_dialog_flow.h"
#include "ui/quantize/quantize_dialog.h"
#include "ui/widgets/prompts.h"

namespace ws {

QuantizeFlow::QuantizeFlow(QWidget& window, Workspace& workspace, ExportFlow& exports)
    : QObject(&window), m_window(window), m_workspace(workspace), m_exports(exports) {}

void QuantizeFlow::start() {
    Document* current = m_workspace.current();
    if (const QString refusal = whyNotQuantizable(current->model()); !refusal.isEmpty()) {
        showError(&m_window, msg("Cannot quantize"), refusal);
        return;
    }
    std::vector<ModelPtr> others;
    for (const Document* document : m_workspace.documents()) {
        if (document != current && document->model().format == Format::Gguf)
            others.push_back(document->snapshot()->model);
    }
    std::erase_if(m_recipes, [this](const auto& entry) { return !m_workspace.find(entry.first); });
    const quint64 id = current->id();
    auto* dialog = new QuantizeDialog(current->snapshot()->model, others, m_recipes[id], &m_window);
    connect(dialog, &QDialog::finished, this, [this, dialog, id] { m_recipes[id] = dialog->recipe(); });
    runEditDialog(dialog, current, &m_exports);
}

} // namespace ws
