#include "ui/pages/tensors/tensors_page.h"

#include <QHeaderView>
#include <QScrollBar>

#include <ranges>

namespace ws {
namespace {

/// Leaves the drag to the window, which knows the document that the rows belong to.
class TensorTable : public DataTable {
public:
    explicit TensorTable(TensorsPage& page) : DataTable(TensorsPage::tr("Tensors")), m_page(page) {}

protected:
    void startDrag(Qt::DropActions /*actions*/) override { Q_EMIT m_page.dragStarted(); }

private:
    TensorsPage& m_page;
};

std::unordered_set<uint64_t> changedIds(const Model& before, const Model& after) {
    std::unordered_map<uint64_t, QString> earlier;
    for (const TensorPtr& tensor : before.tensors) {
        if (!tensor->change.isEmpty())
            earlier[tensor->id] = tensor->change;
    }
    std::unordered_set<uint64_t> ids;
    for (const TensorPtr& tensor : after.tensors) {
        if (!tensor->change.isEmpty() && earlier[tensor->id] != tensor->change)
            ids.insert(tensor->id);
    }
    return ids;
}

/// Opens the top groups, or all if there are few rows. Packed weights stay shut.
void expandGroups(QTreeView& table, const TensorListModel& model) {
    constexpr ptrdiff_t fewRows = 60;
    const bool opensAll = std::ranges::count(model.listing().nodes, nullptr, &TensorListing::Node::part) <= fewRows;
    for (std::vector<QModelIndex> pending(1); !pending.empty();) {
        const QModelIndex parent = pending.back();
        pending.pop_back();
        for (int row = 0; row < model.rowCount(parent); ++row) {
            const QModelIndex child = model.index(row, 0, parent);
            if (model.nodeAt(child).tensor)
                continue;
            table.expand(child);
            if (opensAll)
                pending.push_back(child);
        }
    }
}

QString describe(const Tally& tally) {
    return msg("%1 parameters · %2 of tensor data", formatParameters(tally.parameters), formatBytes(tally.bytes));
}

} // namespace

TensorsPage::TensorsPage() : m_table(new TensorTable(*this)) {
    m_table->setObjectName("tensors");
    m_table->setModel(m_model);
    m_table->setDragEnabled(true);
    // The end of a name tells it from the others.
    m_table->setNameColumns({0});
    m_table->setColumnWidths({0, 8, 17, 10, 12, 13});
    m_table->setSpareColumns({{ParametersColumn, 106}, {FamilyColumn, 90}, {ShapeColumn, 64}});
    QHeaderView* header = m_table->header();
    header->setSectionsClickable(true);
    header->setSortIndicatorShown(true);
    header->setSortIndicatorClearable(true);
    header->setSortIndicator(-1, Qt::AscendingOrder);
    connect(header, &QHeaderView::sortIndicatorChanged, this, [this](int column, Qt::SortOrder order) {
        m_query.sortColumn = column;
        m_query.sortOrder = order;
        requery();
    });
    connect(m_table->selectionModel(), &QItemSelectionModel::selectionChanged, this, &TensorsPage::followSelection);

    auto* totalsRow = new QHBoxLayout;
    totalsRow->setContentsMargins(12, 5, 12, 5);
    totalsRow->addWidget(m_totals, 1);
    totalsRow->addWidget(m_showAll);
    m_showAll->setObjectName("showAll");
    m_showAll->hide();
    connect(m_showAll, &QPushButton::clicked, this, [this] { setFilter({}); });
    auto* list = new QWidget;
    auto* rows = new QVBoxLayout(list);
    rows->setContentsMargins({});
    rows->setSpacing(0);
    rows->addLayout(makeFilterRow());
    rows->addWidget(m_table, 1);
    rows->addLayout(totalsRow);

    auto* outer = new QVBoxLayout(this);
    outer->setContentsMargins({});
    outer->addWidget(rememberedSplitter("tensors", Qt::Horizontal, {list, m_inspector}, {590, 440}, 0));
}

QLayout* TensorsPage::makeFilterRow() {
    m_text->setObjectName("tensorFilter");
    m_regex->setText(".*");
    m_regex->setCheckable(true);
    m_regex->setToolTip(tr("Read the filter as a regular expression"));
    m_regex->setAccessibleName(m_regex->toolTip());
    m_families->setAccessibleName(tr("Filter by family"));
    m_types->setAccessibleName(tr("Filter by type"));
    for (QComboBox* box : {m_families, m_types})
        box->setSizeAdjustPolicy(QComboBox::AdjustToContents);
    QToolButton* tree = iconButton("tree", tr("Group by module"));
    tree->setObjectName("treeToggle");
    tree->setCheckable(true);

    const auto readControls = [this, tree] {
        const QVariant family = m_families->currentData();
        m_query.text = m_text->text();
        m_query.isRegex = m_regex->isChecked();
        m_query.family = family.isValid() ? std::optional(static_cast<Family>(family.toInt())) : std::nullopt;
        m_query.type = m_types->currentData().value<Type>();
        m_query.asTree = tree->isChecked();
        requery();
    };
    // The clear button edits too; setFilter() does not.
    connect(m_text, &QLineEdit::textEdited, this, readControls);
    m_table->continueFrom(*m_text);
    connect(m_regex, &QToolButton::clicked, this, readControls);
    connect(tree, &QToolButton::clicked, this, readControls);
    connect(m_families, &QComboBox::activated, this, readControls);
    connect(m_types, &QComboBox::activated, this, readControls);

    auto* row = new QHBoxLayout;
    row->setContentsMargins(12, 8, 12, 8);
    row->setSpacing(6);
    row->addWidget(m_text, 1);
    for (QWidget* control : std::initializer_list<QWidget*>{m_regex, m_families, m_types, tree})
        row->addWidget(control);
    return row;
}

std::vector<std::string> TensorsPage::selectedNames() const {
    std::vector<std::string> names;
    for (const TensorPtr& tensor : snapshot()->model->tensors) {
        if (m_selectedIds.contains(tensor->id))
            names.push_back(tensor->name);
    }
    return names;
}

TensorPtr TensorsPage::tensorAt(QPoint point) const {
    return m_model->listing().tensorOf(m_model->nodeAt(m_table->indexAt(point)));
}

void TensorsPage::filterByFamily(Family family, Type type) {
    setFilter({.family = family, .type = type});
}

void TensorsPage::filterByTensors(const std::vector<size_t>& tensors) {
    const Model& model = *snapshot()->model;
    m_selectedIds = {model.tensors[tensors.front()]->id};
    setFilter({.text = patternFor(model, tensors), .isRegex = true});
}

void TensorsPage::filterByNames(const std::vector<std::string>& names) {
    if (const TensorPtr first = snapshot()->model->find(names.front()))
        m_selectedIds = {first->id};
    setFilter({.names = std::make_shared<std::unordered_set<std::string>>(names.begin(), names.end())});
}

void TensorsPage::focusFilter() {
    m_text->setFocus();
    m_text->selectAll();
}

void TensorsPage::startOver() {
    m_listing.abandon();
    m_model->setListing(std::make_shared<TensorListing>());
    m_table->setEmptyText({});
    m_selectedIds.clear();
    m_inspector->inspect(nullptr, {});
    setSnapshot(nullptr);
    setFilter({});
}

void TensorsPage::setFilter(const TensorQuery& filter) {
    m_query.text = filter.text;
    m_query.isRegex = filter.isRegex;
    m_query.family = filter.family;
    m_query.type = filter.type;
    m_query.names = filter.names;
    m_showAll->setVisible(filter.names != nullptr);
    m_regex->setChecked(filter.isRegex);
    if (snapshot())
        refresh();
    m_text->setText(filter.text);
}

void TensorsPage::refresh() {
    fillChoices();
    requery();
}

void TensorsPage::fillChoices() {
    const Inventory& inventory = snapshot()->inventory;
    m_families->clear();
    m_families->addItem(tr("All families"));
    for (size_t index = 0; index < familyCount; ++index) {
        const auto family = static_cast<Family>(index);
        if (!inventory.families[index].empty() || m_query.family == family)
            m_families->addItem(familyTitle(family), static_cast<int>(index));
        if (m_query.family == family)
            m_families->setCurrentIndex(m_families->count() - 1);
    }
    TypeTallies types = inventory.types;
    if (m_query.type)
        types.try_emplace(m_query.type);
    m_types->clear();
    m_types->addItem(tr("All types"));
    for (const auto& [type, tally] : types | std::views::take(100)) {
        m_types->addItem(displayText(type->name.substr(0, 24)), QVariant::fromValue(type));
        if (m_query.type == type)
            m_types->setCurrentIndex(m_types->count() - 1);
    }
}

void TensorsPage::requery() {
    if (!snapshot())
        return;
    m_listing.start([snapshot = snapshot(), query = m_query] { return TensorListing::build(snapshot, query); },
                    [this](const Result<std::shared_ptr<const TensorListing>>& listing) {
                        showListing(listing.value_or(std::make_shared<TensorListing>()));
                        if (!listing)
                            m_table->setEmptyText(listing.error().message());
                    });
}

void TensorsPage::showListing(std::shared_ptr<const TensorListing> listing) {
    const SnapshotPtr previous = m_model->listing().snapshot;
    const bool isEdit = previous && listing->snapshot && previous != listing->snapshot;
    // After an edit, the selection moves to what it changed.
    std::unordered_set<uint64_t> changed =
        isEdit ? changedIds(*previous->model, *listing->snapshot->model) : std::unordered_set<uint64_t>();
    const bool showsChanges = !changed.empty();
    if (showsChanges)
        m_selectedIds = std::move(changed);
    const int scrolled = m_table->verticalScrollBar()->value();
    m_table->setRootIsDecorated(listing->isTree || listing->hasParts);
    m_table->setEmptyText(snapshot()->model->tensors.empty() ? tr("This file holds no tensors.")
                          : snapshot()->model->pendingProjector()
                              ? tr("No tensor passes the filters. The vision tower goes into an mmproj file, and "
                                   "Compare lists its tensors.")
                              : tr("No tensor passes the filters. Clear one to see more."));
    // Names need the room more, and a width that the user has dragged stands until the shapes change.
    if (listing->longestShape != m_model->listing().longestShape)
        m_table->setColumnCharacters(ShapeColumn,
                                     static_cast<int>(std::clamp<qsizetype>(listing->longestShape, 10, 17)));
    m_model->setListing(std::move(listing));

    if (m_model->listing().isTree)
        expandGroups(*m_table, *m_model);
    const QItemSelection selection = m_model->selectionOf(m_selectedIds);
    if (!selection.isEmpty()) {
        m_table->selectionModel()->setCurrentIndex(selection.front().topLeft(), QItemSelectionModel::NoUpdate);
        m_table->selectionModel()->select(selection, QItemSelectionModel::ClearAndSelect);
    } else {
        followSelection();
    }
    if (isEdit) {
        m_table->doItemsLayout();
        m_table->verticalScrollBar()->setValue(scrolled);
    }
    if (showsChanges)
        m_table->scrollTo(m_table->currentIndex());
}

void TensorsPage::followSelection() {
    const TensorListing& listing = m_model->listing();
    const std::vector<size_t> selected = m_model->tensorsIn(m_table->selectionModel()->selection());
    Tally tally;
    m_selectedIds.clear();
    for (const size_t position : selected) {
        const Tensor& tensor = *listing.snapshot->model->tensors[position];
        m_selectedIds.insert(tensor.id);
        tally.add(tensor);
    }
    m_inspector->inspect(listing.snapshot, selected);

    const Tally& shown = listing.nodes.front().tally;
    const uint64_t all = snapshot() ? snapshot()->inventory.total.tensors : 0;
    const QString count =
        shown.tensors == all ? counted(all, "%1 tensor", "%1 tensors") : msg("%1 of %2 tensors", shown.tensors, all);
    m_totals->setText(selected.empty() ? msg("%1 · %2", count, describe(shown))
                                       : msg("%1 selected of %2 · %3", tally.tensors, shown.tensors, describe(tally)));
    Q_EMIT selectionChanged();
}

} // namespace ws
