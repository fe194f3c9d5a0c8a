#include "ui/quantize/quantize_flow.h"

#include "core/architectures/constraints.h"
#include "core/converter/gguf_adapter.h"
#include "core/edit/history.h"
#include "ui/editing/edit_dialog_flow.h"
#include "ui/quantize/gguf_adapter_dialog.h"
#include "ui/quantize/quantize_dialog.h"
#include "ui/widgets/file_prompts.h"
#include "ui/widgets/prompts.h"

namespace ws {

QuantizeFlow::QuantizeFlow(QWidget& window, Workspace& workspace, ExportFlow& exports)
    : QObject(&window), m_window(window), m_workspace(workspace), m_exports(exports) {
    connect(&exports, &ExportFlow::conversionWanted, this, &QuantizeFlow::startConversion);
}

void QuantizeFlow::start() {
    const Document* current = m_workspace.current();
    const Model& model = current->model();
    const bool isDiffusion = runtimeFor(model) == Runtime::ComfyUi;
    const bool asksPurpose = model.format == Format::Safetensors && !model.adapter && model.isComplete() &&
                             (isDiffusion || whyNotConvertible(model).isEmpty());
    LoadedRecipe recipe = LoadedRecipe::usualFor(asksPurpose && isDiffusion ? Format::Safetensors : Format::Gguf);
    // A pending conversion has made a GGUF of what the last recipe was for.
    if (const auto left = m_recipes.find(current->id());
        left != m_recipes.end() && (asksPurpose || !left->second.recipe.scheme))
        recipe = left->second;
    openDialog(recipe, asksPurpose, {});
}

void QuantizeFlow::startConversion(const QString& path) {
    if (canBecomeGgufAdapter(m_workspace.current()->model()))
        exportAdapter(path);
    else
        openDialog({.recipe = {}}, false, path);
}

QCoro::Task<> QuantizeFlow::exportAdapter(QString path) {
    const QPointer self(this);
    const ModelPtr adapter = m_workspace.current()->snapshot()->model;
    std::vector<ModelPtr> bases;
    for (const Document* document : m_workspace.documents()) {
        if (isForLlamaCpp(document->model()) && !isProjectorFile(document->model()))
            bases.insert(bases.begin(), document->snapshot()->model);
        else if (whyNotConvertible(document->model()).isEmpty())
            bases.push_back(document->snapshot()->model);
    }
    // A model that has something fused into it is most often this adapter's result.
    std::ranges::stable_partition(bases, [](const ModelPtr& base) { return !sourceInHistory(*base, "fuse"); });
    auto* dialog = new GgufAdapterDialog(adapter, bases, &m_window);
    const int choice = co_await runDialog(dialog);
    if (choice == QDialog::Rejected)
        co_return;
    const ModelPtr result = dialog->edit().result;
    if (path.isEmpty()) {
        const SaveRequest request{.title = msg("Export"),
                                  .suggestedPath = m_exports.folderFor(*adapter) + '/' + adapter->name + ".gguf",
                                  .filters = {msg("GGUF file (*.gguf)")},
                                  .confirmsOverwrite = false};
        auto asking = askSavePath(&m_window, request);
        path = co_await asking;
    }
    if (path.isEmpty())
        co_return;
    const auto planning =
        inBackground([result, path] { return std::make_shared<const ExportPlan>(planExport(*result, path)); });
    const auto plan = co_await planning;
    if (self && plan)
        m_exports.deliver(*plan);
    else if (self)
        showError(&m_window, tr("Cannot export"), plan.error().message());
}

void QuantizeFlow::openDialog(const LoadedRecipe& recipe, bool asksPurpose, const QString& path) {
    Document* current = m_workspace.current();
    const bool isGguf = current->model().format == Format::Gguf;
    if (const QString refusal = isGguf ? whyNotQuantizable(current->model()) : whyNotConvertible(current->model());
        !asksPurpose && !refusal.isEmpty()) {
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
    auto* dialog = new QuantizeDialog(storedForm(current->snapshot()->model), others, recipe, asksPurpose, &m_window);
    connect(dialog, &QDialog::finished, this, [this, dialog, id] {
        // Quantize would else open with nothing to do after an export in the model's own precision.
        if (const LoadedRecipe left = dialog->recipe(); left.goal || left.recipe.preset || left.recipe.scheme ||
                                                        left.recipe.like || !left.recipe.rules.empty() ||
                                                        !left.recipe.tensors.empty())
            m_recipes[id] = left;
    });
    runEditDialog(dialog, current, &m_exports, path);
}

} // namespace ws
