#pragma once

#include "ui/export/export_flow.h"
#include "ui/quantize/recipe_form.h"

namespace ws {

/// From the menu, through the quantize dialog, to a pending change of the current document and perhaps an export.
class QuantizeFlow : public QObject {
public:
    QuantizeFlow(QWidget& window, Workspace& workspace, ExportFlow& exports);

    /// Of a model in safetensors, the dialog asks whether the result is to be a GGUF.
    void start();

    /// The same for a folder, starting from its own precision. With a `path`, the export does not ask for one.
    void startConversion(const QString& path = {});

private:
    QCoro::Task<> exportAdapter(QString path);
    void openDialog(const LoadedRecipe& recipe, bool asksPurpose, const QString& path);

    QWidget& m_window;
    Workspace& m_workspace;
    ExportFlow& m_exports;
    std::map<quint64, LoadedRecipe> m_recipes; ///< by document, as its dialog was left
};

} // namespace ws
