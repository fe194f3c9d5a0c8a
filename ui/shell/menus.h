#pragma once

#include "ui/editing/edit_flows.h"
#include "ui/quantize/quantize_flow.h"
#include "ui/shell/main_window.h"

#include <QMenu>

namespace ws {

/// The window's commands, in the menu bar, the tool bar and the context menus. Every drop has its equivalent here.
class Menus : public QObject {
    Q_OBJECT

public:
    explicit Menus(MainWindow& window);

private:
    using Condition = std::function<bool()>;

    /// `name` lets tests find the action. Without a condition it is always enabled.
    QAction* add(QMenu* menu, const char* name, const QString& text, const QKeySequence& shortcut,
                 const std::function<void()>& run, const Condition& isEnabled = {});

    /// An item whose menu `fill` fills each time it opens.
    void addSubmenu(QMenu* menu, const char* name, const QString& text, const Condition& isEnabled,
                    const std::function<void(QMenu&)>& fill);
    void addFileMenu();
    void addEditMenu();
    void addTensorEdits(QMenu* menu);
    void addModelMenu();
    void addVoicesMenu();
    void addViewMenu();
    void addHelpMenu();
    void addToolBar();
    void addContextMenus();
    void fillRecent(QMenu& menu);

    /// Lists the open documents other than the current one.
    void fillOthers(QMenu& menu, bool modelsOnly, const std::function<void(Document&)>& run);
    void updateActions();
    QAction* action(const char* name) const;

    Document* current() const { return m_workspace.current(); }
    TensorsPage& tensors() const { return m_window.view().tensorsPage(); }

    MainWindow& m_window;
    Workspace& m_workspace;
    Condition m_hasDocument = [this] { return current() != nullptr; };
    Condition m_hasSelection = [this] { return current() && tensors().hasSelection(); };
    EditFlows* m_edits = new EditFlows(m_window, m_workspace, m_window.exports());
    QuantizeFlow* m_quantize = new QuantizeFlow(m_window, m_workspace, m_window.exports());
    std::vector<std::pair<QAction*, Condition>> m_conditions;
};

} // namespace ws
