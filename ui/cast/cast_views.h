#pragma once

#include "ui/cast/cast_roles_model.h"
#include "ui/charts/amount_grid_view.h"

#include <QComboBox>
#include <QStackedWidget>
#include <QTabBar>

namespace ws {

/// The table of a cast's tensors. A plan of many rows is first shown by role, and has a layer grid too.
class CastViews : public QWidget {
    Q_OBJECT

public:
    /// In the order of the tabs.
    enum View : uint8_t { ByRole, ByLayer, EveryTensor };

    /// The options outlive it. `tensors` is the view of every tensor.
    CastViews(CastOptions& options, QWidget* tensors);

    void setCast(const ShownCastPtr& shown);

    /// How many lines the plan would like.
    int wantedLines() const;

Q_SIGNALS:
    void optionsEdited();

    /// The view of every tensor is now in front, and should show the first row with this target or source.
    void tensorWanted(const std::string& name);

private:
    QWidget* makeRoleTable();
    void showGrid();
    void goTo(const std::string& name);

    ShownCastPtr m_shown;
    bool m_isGrouped = false;
    CastRolesModel* m_roles;
    QWidget* m_tabRow = new QWidget;
    QTabBar* m_tabs = new QTabBar;
    QStackedWidget* m_stack = new QStackedWidget;
    QComboBox* m_gridChoice = new QComboBox;
    QWidget* m_save = nullptr;
    AmountGridView* m_grid =
        new AmountGridView(tr("Movement by layer and role"), tr("Moves"), tr("unchanged"), Scale::Unit::Share);
};

} // namespace ws
