#include "ui/editing/add_tensors_dialog.h"

#include "core/analysis/pending.h"
#include "core/edit/file_sizes.h"
#include "ui/widgets/data_table.h"

namespace ws {

AddTensorsDialog::AddTensorsDialog(ModelPtr model, ModelPtr other, QWidget* parent)
    : EditDialog(std::move(model), msg("Add tensors from %1", other->label()), tr("&Add"), {}, parent),
      m_other(std::move(other)) {
    m_rows->cell = [this](size_t row, int column, int role) { return cell(m_shown[row], column, role); };
    m_rows->edit = [this](size_t row, int, int role, const QVariant& value) { change(m_shown[row], role, value); };
    m_rows->moreFlags = [](size_t, int column) -> Qt::ItemFlags {
        return column == Source ? Qt::ItemIsUserCheckable : column == NewName ? Qt::ItemIsEditable : Qt::NoItemFlags;
    };
    auto* table = new DataTable(tr("Tensors to add"));
    table->setObjectName("additions");
    table->setModel(m_rows);
    table->setColumnWidths({0, 0, 9, 17, 11});
    table->setNameColumns({Source, NewName});
    table->setSelectionBehavior(QAbstractItemView::SelectItems);
    table->setEditTriggers(QAbstractItemView::EditKeyPressed | QAbstractItemView::AnyKeyPressed);
    table->setEmptyText(tr("No tensor passes the filter."));
    connect(table, &QAbstractItemView::clicked, table, [table](const QModelIndex& index) {
        if (index.column() == NewName)
            table->edit(index);
    });

    QLineEdit* text = filterField(tr("Filter by name"));
    connect(text, &QLineEdit::textChanged, this, &AddTensorsDialog::filter);
    table->continueFrom(*text);
    QPushButton* all = linkButton(tr("Tick all that are &shown"));
    connect(all, &QPushButton::clicked, this, [this] {
        for (const size_t position : m_shown)
            m_chosen.try_emplace(position, m_other->tensors[position]->name);
        preview();
    });
    auto* top = new QHBoxLayout;
    top->addWidget(text, 1);
    top->addWidget(all);
    body()->addLayout(top);
    body()->addWidget(onCard(table), 1);

    const bool isLone = m_other->tensors.size() == 1;
    if (isLone)
        m_chosen[0] = m_other->tensors.front()->name;
    resizeTo(120, isLone ? 22 : 36);
    filter({});
    preview();
    (isLone ? static_cast<QWidget*>(table) : text)->setFocus();
    table->setCurrentIndex(m_rows->index(0, isLone ? NewName : Source));
}

QVariant AddTensorsDialog::cell(size_t position, int column, int role) const {
    const Tensor& tensor = *m_other->tensors[position];
    const auto chosen = m_chosen.find(position);
    const bool isChosen = chosen != m_chosen.end();
    switch (role) {
    case Qt::DisplayRole:
        return QStringList{displayText(tensor.name), isChosen ? displayText(chosen->second) : QString(), QString(),
                           formatShape(tensor.data.shape), formatBytes(tensor.storedSize())}[column];
    case Qt::EditRole:
        return QString::fromStdString(isChosen ? chosen->second : tensor.name);
    case Qt::CheckStateRole:
        return column == Source ? (isChosen ? Qt::Checked : Qt::Unchecked) : QVariant();
    case Qt::ForegroundRole:
        return ink(column == NewName ? Ink::Accent : Ink::Text);
    case TypeRole:
        return column == TypeColumn ? QVariant::fromValue(tensor.storedType()) : QVariant();
    case Qt::AccessibleTextRole:
    case ExportRole:
        return column == TypeColumn ? displayText(tensor.storedType()->name) : QVariant();
    default:
        return {};
    }
}

void AddTensorsDialog::change(size_t position, int role, const QVariant& value) {
    if (role == Qt::EditRole)
        m_chosen[position] = value.toString().trimmed().toStdString();
    else if (value.toInt() == Qt::Checked)
        m_chosen.try_emplace(position, m_other->tensors[position]->name);
    else
        m_chosen.erase(position);
    preview();
}

void AddTensorsDialog::filter(const QString& text) {
    const std::string piece = text.trimmed().toStdString();
    m_shown.clear();
    for (size_t position = 0; position < m_other->tensors.size(); ++position) {
        if (m_other->tensors[position]->name.contains(piece))
            m_shown.push_back(position);
    }
    m_rows->refresh(m_shown.size());
}

void AddTensorsDialog::preview() {
    m_rows->refresh(m_shown.size());
    std::vector<Addition> additions;
    additions.reserve(m_chosen.size());
    for (const auto& [position, name] : m_chosen)
        additions.push_back({m_other->tensors[position]->name, name});
    replan(
        [model = model(), other = m_other, additions] {
            const Edit edit = makeEdit(*model, [&](Draft& draft) { addTensors(draft, *other, additions); });
            return std::pair(edit, describeSizeChange(fileSizesOf(*model), fileSizesOf(*edit.result)));
        },
        [this, count = additions.size()](const std::pair<Edit, QString>& preview) {
            showEdit(preview.first, {},
                     count == 0 ? tr("Tick the tensors to add. Click under “Add as” to name one.") : preview.second,
                     changedSourceNotices(*m_other));
        });
}

} // namespace ws
