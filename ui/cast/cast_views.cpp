#include "ui/cast/cast_views.h"

#include "ui/charts/grid_choice.h"
#include "ui/charts/save_picture.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/data_table.h"

namespace ws {

CastViews::CastViews(CastOptions& options, QWidget* tensors) : m_roles(new CastRolesModel(options, this)) {
    connect(m_roles, &CastRolesModel::optionsEdited, this, &CastViews::optionsEdited);
    auto* gridPage = new QWidget;
    auto* gridRows = new QVBoxLayout(gridPage);
    gridRows->setContentsMargins(12, 4, 12, 4);
    gridRows->addWidget(m_grid);
    gridRows->addStretch();
    connect(m_grid, &LayerGridView::picked, this,
            [this](const std::vector<size_t>& picked) { goTo(m_shown->grids->model->tensors[picked.front()]->name); });
    QScrollArea* gridArea = scrolling(gridPage);
    // The card's colour shows through.
    gridArea->viewport()->setAutoFillBackground(false);
    gridPage->setAutoFillBackground(false);
    for (QWidget* page : {makeRoleTable(), static_cast<QWidget*>(gridArea), tensors})
        m_stack->addWidget(page);

    m_tabs->setObjectName("castViews");
    m_tabs->setAccessibleName(tr("How to show the plan"));
    m_tabs->setDrawBase(false);
    m_tabs->setExpanding(false);
    for (const QString& title : {tr("By role"), tr("By layer"), tr("Every tensor")})
        m_tabs->addTab(title);
    m_gridChoice->setAccessibleName(tr("Which layers to show"));
    m_gridChoice->setSizeAdjustPolicy(QComboBox::AdjustToContents);
    connect(m_gridChoice, &QComboBox::currentIndexChanged, this, &CastViews::showGrid);
    m_save = savePictureButton(m_grid, "cast-grid");
    connect(m_tabs, &QTabBar::currentChanged, this, [this](int view) {
        m_stack->setCurrentIndex(view);
        setFocusProxy(m_stack->currentWidget());
        showGrid();
    });
    m_tabs->setCurrentIndex(EveryTensor);

    auto* columns = new QHBoxLayout(m_tabRow);
    columns->setContentsMargins(4, 0, 6, 0);
    columns->addWidget(m_tabs, 1);
    columns->addWidget(m_gridChoice);
    columns->addWidget(m_save);
    m_tabRow->hide();
    auto* rows = new QVBoxLayout(this);
    rows->setContentsMargins({});
    rows->setSpacing(0);
    rows->addWidget(m_tabRow);
    rows->addWidget(m_stack);
}

QWidget* CastViews::makeRoleTable() {
    auto* table = new DataTable(tr("Cast by role"));
    table->setModel(m_roles);
    table->setColumnWidths({24, 8, 9, 8, 0, 30, 9});
    table->setSelectionMode(QAbstractItemView::SingleSelection);
    connect(table, &QAbstractItemView::doubleClicked, this,
            [this](const QModelIndex& index) { goTo(m_roles->groupAt(index.row()).rows.front()->source->name); });
    return table;
}

void CastViews::goTo(const std::string& name) {
    m_tabs->setCurrentIndex(EveryTensor);
    Q_EMIT tensorWanted(name);
}

void CastViews::showGrid() {
    const size_t grids = m_shown && m_shown->grids ? m_shown->grids->inventory.grids.size() : 0;
    const bool isInFront = m_tabs->currentIndex() == ByLayer;
    m_gridChoice->setVisible(isInFront && grids > 1);
    m_save->setVisible(isInFront);
    m_grid->setVisible(grids > 0);
    if (grids > 0)
        m_grid->setGrid(m_shown->grids, std::min<size_t>(std::max(m_gridChoice->currentIndex(), 0), grids - 1));
}

void CastViews::setCast(const ShownCastPtr& shown) {
    constexpr size_t mostUngrouped = 24;
    m_shown = shown;
    m_roles->setCast(shown);
    m_grid->setAmounts(shown->movements);
    if (shown->grids)
        fillGridChoice(*m_gridChoice, shown->grids->inventory.grids);
    const bool isGrouped = shown->plan.rows.size() > mostUngrouped;
    m_tabRow->setVisible(isGrouped);
    // Faults are mended row by row, and they are listed first.
    if (std::exchange(m_isGrouped, isGrouped) != isGrouped)
        m_tabs->setCurrentIndex(isGrouped && shown->plan.rows.front().error.isEmpty() ? ByRole : EveryTensor);
    showGrid();
}

int CastViews::wantedLines() const {
    return static_cast<int>(m_isGrouped ? std::max<size_t>(m_shown->groups.size(), 7) + 1 : m_shown->plan.rows.size());
}

} // namespace ws
