#pragma once

#include "ui/dialogs/quantize/recipe_form.h"
#include "ui/document/workspace.h"
#include "ui/shell/export_flow.h"

namespace ws {

class EditDialog;

/// From a menu item, through a dialog, to a pending change of the current document and perhaps an export.
class EditFlows : public QObject {
    Q_OBJECT

public:
    EditFlows(QWidget& window, Workspace& workspace, ExportFlow& exports);

    void quantize();
    void split();
    void merge();
    void rename(const std::vector<std::string>& selection, bool isByPattern);
    void remove(const std::vector<std::string>& names);
    void changeType(const std::vector<std::string>& names, Type type);
    void addFrom(const ModelPtr& other);
    QCoro::Task<> askAndAdd(bool asFolder);

private:
    const ModelPtr& model() const { return m_workspace.current()->snapshot()->model; }
    QCoro::Task<> run(EditDialog* dialog);

    QWidget& m_window;
    Workspace& m_workspace;
    ExportFlow& m_exports;
    std::map<quint64, LoadedRecipe> m_recipes; ///< by document, as its dialog was left
};

} // namespace ws
