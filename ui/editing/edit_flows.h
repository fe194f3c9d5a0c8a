#pragma once

#include "core/model/adapter.h"
#include "ui/document/workspace.h"
#include "ui/export/export_flow.h"

namespace ws {

class EditDialog;

/// From a menu item, through a dialog, to a pending change of the current document and perhaps an export.
class EditFlows : public QObject {
    Q_OBJECT

public:
    EditFlows(QWidget& window, Workspace& workspace, ExportFlow& exports);

    void split();
    void merge();
    void rename(const std::vector<std::string>& selection, bool isByPattern);
    void remove(const std::vector<std::string>& names);
    void changeType(const std::vector<std::string>& names, Type type);
    void addFrom(const ModelPtr& other);
    QCoro::Task<> askAndAdd(bool asFolder);

private:
    /// Edits work on an adapter's stored tensors, for which its rows stand.
    ModelPtr model() const { return storedForm(m_workspace.current()->snapshot()->model); }
    std::vector<std::string> stored(const std::vector<std::string>& names) const {
        return storedNames(m_workspace.current()->model(), names);
    }

    void run(EditDialog* dialog);

    QWidget& m_window;
    Workspace& m_workspace;
    ExportFlow& m_exports;
};

} // namespace ws
