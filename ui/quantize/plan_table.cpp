#include "ui/quantize/plan_table.h"

#include "core/analysis/figures.h"
#include "core/edit/encode/output_type.h"
#include "ui/style/plain_text.h"
#include "ui/style/theme.h"
#include "ui/widgets/type_menu.h"

#include <QGuiApplication>
#include <QKeyEvent>

#include <numeric>

namespace ws {

PlanTable::PlanTable(const PlanErrors& errors)
    : DataTable(tr("Quantization plan")),
      m_errors(errors),
      m_rows(new RowsModel({{tr("Tensor")},
                            {tr("From")},
                            {tr("To")},
                            {tr("Why")},
                            {tr("Rel. RMSE"), Qt::AlignRight},
                            {tr("Size"), Qt::AlignRight}},
                           this)) {
    setObjectName("quantPlan");
    m_rows->cell = [this](size_t row, int column, int role) {
        return cell(rowAt(static_cast<int>(row)), column, role);
    };
    setModel(m_rows);
    setColumnWidths({0, 8, 11, 0, 10, 10});
    setNameColumns({0});
    setAccessibleDescription(tr("Press Space or F2 to choose the type of the selected tensors."));
    connect(&errors, &PlanErrors::changed, this, [this] { m_rows->refreshColumn(AddedError); });
    // On the press, since a release would leave only that row selected.
    connect(this, &QAbstractItemView::pressed, this, [this](const QModelIndex& index) {
        if (index.column() == To && QGuiApplication::mouseButtons() != Qt::RightButton &&
            !QGuiApplication::keyboardModifiers())
            offerTypes(index.row());
    });
    // With dragging on, a press on a selected row keeps the selection. No row can be dragged.
    setDragEnabled(true);
    connect(selectionModel(), &QItemSelectionModel::currentRowChanged, this, [this](const QModelIndex& index) {
        if (index.isValid())
            Q_EMIT currentPositionChanged(m_shown[static_cast<size_t>(index.row())]);
    });
}

void PlanTable::setPlan(std::shared_ptr<const QuantPlan> plan, std::vector<Type> schemes) {
    // A checkpoint's names are far longer than a GGUF's.
    if (schemes.empty() != m_schemes.empty())
        setColumnWidths({0, 8, schemes.empty() ? 11 : 14, schemes.empty() ? 0 : 25, 10, 10});
    m_schemes = std::move(schemes);
    m_plan = std::move(plan);
    setEmptyText(m_plan->rows.empty() ? tr("There is no plan yet, for the reason below.")
                                      : tr("No tensor passes the filter."));
    setFilter(m_filter);
}

void PlanTable::setFilter(const QString& text) {
    m_filter = text.trimmed();
    m_shown.clear();
    for (size_t position = 0; position < m_plan->rows.size(); ++position) {
        const auto holdsText = [&](Column column) {
            return textOf(m_plan->rows[position], column).contains(m_filter, Qt::CaseInsensitive);
        };
        const QuantRow& row = m_plan->rows[position];
        const bool isShown =
            m_showsVectors || row.source->data.shape.size() > 1 || row.type != row.source->storedType();
        if (m_filter.isEmpty() ? isShown : std::ranges::any_of(std::array{Name, To, Why}, holdsText))
            m_shown.push_back(position);
    }
    m_rows->refresh(m_shown.size());
}

void PlanTable::setShowsVectors(bool showsVectors) {
    m_showsVectors = showsVectors;
    setFilter(m_filter);
}

void PlanTable::reveal(size_t position) {
    if (const auto shown = std::ranges::find(m_shown, position); shown != m_shown.end())
        setCurrentIndex(m_rows->index(static_cast<int>(shown - m_shown.begin()), Name));
}

QString PlanTable::textOf(const QuantRow& row, int column) const {
    switch (column) {
    case Name:
        return displayText(row.source->name);
    case From:
    case To:
        return displayText((column == From ? row.origin() : row.type)->name);
    case Why:
        return row.explanation();
    case AddedError: {
        const Result<double>* error = m_errors.of(row);
        return !row.values ? QString() : !error ? "…" : *error ? formatShare(**error) : tr("fails");
    }
    default:
        return formatBytes(row.bytes);
    }
}

QVariant PlanTable::cell(const QuantRow& row, int column, int role) const {
    switch (role) {
    case Qt::DisplayRole:
        return column == To ? QString() : textOf(row, column);
    case ExportRole:
    case Qt::AccessibleTextRole:
        return textOf(row, column);
    case Qt::ToolTipRole:
        return plainToolTip(
            msg("%1, %2: %3", row.source->name, formatShape(row.source->data.shape), row.explanation()));
    case Qt::ForegroundRole:
        return ink(column == Why && row.isFallback() ? Ink::Warning
                   : column == From || column == Why ? Ink::Muted
                                                     : Ink::Text);
    case TypeRole:
        return column == To ? QVariant::fromValue(row.type) : QVariant();
    case ChoiceRole:
        return column == To && row.canChange;
    default:
        return {};
    }
}

void PlanTable::keyPressEvent(QKeyEvent* event) {
    if ((event->key() == Qt::Key_Space || event->key() == Qt::Key_F2) && currentIndex().isValid())
        offerTypes(currentIndex().row());
    else
        DataTable::keyPressEvent(event);
}

void PlanTable::offerTypes(int row) {
    const QModelIndexList rows = selectionModel()->isRowSelected(row) ? selectionModel()->selectedRows()
                                                                      : QModelIndexList{m_rows->index(row, 0)};
    std::vector<std::string> names;
    uint64_t commonLength = 0;
    for (const QModelIndex& index : rows) {
        if (const QuantRow& chosen = rowAt(index.row()); chosen.canChange) {
            names.push_back(chosen.source->name);
            commonLength = std::gcd(commonLength, rowLength(chosen.source->data.shape));
        }
    }
    if (names.empty())
        return;
    auto* menu = new QMenu(this);
    menu->setObjectName("planTypes");
    menu->setAttribute(Qt::WA_DeleteOnClose);
    menu->addAction(tr("&Automatic"), this, [this, names] { Q_EMIT typeChosen(names, std::nullopt); });
    menu->addAction(tr("&Keep as it is"), this, [this, names] { Q_EMIT typeChosen(names, nullptr); });
    menu->addSeparator();
    fillTypeMenu(*menu, m_schemes.empty() ? writableTypes(Format::Gguf) : m_schemes, commonLength,
                 [this, names](Type type) { Q_EMIT typeChosen(names, type); });
    menu->popup(viewport()->mapToGlobal(visualRect(m_rows->index(row, To)).bottomRight()));
}

} // namespace ws
