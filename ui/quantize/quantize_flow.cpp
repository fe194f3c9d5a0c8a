#include "ui/quantize/quantize_flow.h"

#include "ui/editing/edit_dialog_flow.h"
#include "ui/quantize/quantize_dialog.h"
#include "ui/widgets/prompts.h"

namespace ws {

QuantizeFlow::QuantizeFlow(QWidget& window, Workspace& workspace, ExportFlow& exports)
    : QObject(&window), m_window(window), m_workspace(workspace), m_exports(exports) {
    connect(&exports, &ExportFlow::conversionWanted, this, &QuantizeFlow::startConversion);
}

void QuantizeFlow::start() {
    openDialog(m_recipes[m_workspace.current()->id()], {});
}

void QuantizeFlow::startConversion(const QString& path) {
    openDialog({.recipe = {}}, path);
}

void QuantizeFlow::openDialog(const LoadedRecipe& recipe, const QString& path) {
    Document* current = m_workspace.current();
    const bool isGguf = current->model().format == Format::Gguf;
    if (const QString refusal = isGguf ? whyNotQuantizable(current->model()) : whyNotConvertible(current->model());
        !refusal.isEmpty()) {
        showError(&m_window, isGguf ? msg("Cannot quantize") : msg("Cannot convert"), refusal);
        return;
    }
    std::vector<ModelPtr> others;
    for (const Document* document : m_workspace.documents()) {
        if (document != current && document->model().format == Format::Gguf)
            others.push_back(document->snapshot()->model);
    }
    std::erase_if(m_recipes, [this](const auto& entry) { return !m_workspace.find(entry.first); });
    const quint64 id = current->id();
    auto* dialog = new QuantizeDialog(current->snapshot()->model, others, recipe, &m_window);
    connect(dialog, &QDialog::finished, this, [this, dialog, id] {
        // Quantize would else open with nothing to do after an export in the model's own precision.
        if (const LoadedRecipe left = dialog->recipe();
            left.recipe.preset || left.recipe.like || !left.recipe.rules.empty() || !left.recipe.tensors.empty())
            m_recipes[id] = left;
    });
    runEditDialog(dialog, current, &m_exports, path);
}

} // namespace ws
