#include "ui/pages/welcome/local_models_card.h"

#include "ui/document/background.h"
#include "ui/document/settings.h"
#include "ui/style/plain_text.h"
#include "ui/widgets/file_prompts.h"

#include <QMenu>
#include <QShortcut>

namespace ws {
namespace {

enum LocalModelColumn : uint8_t { LocalName, LocalKind, LocalSize, LocalPlace };

} // namespace

LocalModelsCard::LocalModelsCard()
    : Card(tr("On this computer")),
      m_rows(new RowsModel({{tr("Model")}, {tr("Kind")}, {tr("Size"), Qt::AlignRight}, {tr("Where")}}, this)),
      m_notices(wrappingLabel({}, LabelStyle::Muted)) {
    m_rows->cell = std::bind_front(&LocalModelsCard::cell, this);
    m_table->setObjectName("localModels");
    m_table->setModel(m_rows);
    m_table->setSelectionMode(QAbstractItemView::SingleSelection);
    m_table->setColumnWidths({0, 19, 9, 13});
    m_table->setSpareColumns({{LocalPlace, 68}});
    m_table->continueFrom(*m_filter);
    m_table->setMinimumHeight(7 * fontMetrics().height());
    // Not on activation, which some desktops signal for a single click.
    connect(m_table, &QTreeView::doubleClicked, this, &LocalModelsCard::openCurrent);
    new QShortcut({Qt::Key_Return}, m_table, [this] { openCurrent(); }, Qt::WidgetShortcut);
    connect(m_table->selectionModel(), &QItemSelectionModel::selectionChanged, this,
            [this] { m_open->setEnabled(m_table->selectionModel()->hasSelection()); });

    m_filter->setObjectName("filterLocalModels");
    m_filter->setMaximumWidth(26 * fontMetrics().averageCharWidth());
    connect(m_filter, &QLineEdit::textChanged, this, &LocalModelsCard::applyFilter);
    QPushButton* folders = menuButton(tr("Folders"), [this](QMenu& menu) { fillFolderMenu(menu); });
    folders->setObjectName("modelFolders");
    m_open->setObjectName("openLocalModel");
    m_open->setEnabled(false);
    connect(m_open, &QPushButton::clicked, this, &LocalModelsCard::openCurrent);
    for (QWidget* control : std::initializer_list<QWidget*>{m_filter, folders, m_open})
        header->addWidget(control);
    body->addWidget(m_table, 1);
    body->addWidget(m_notices);
    m_notices->hide();
}

void LocalModelsCard::showEvent(QShowEvent* /*event*/) {
    scan();
}

void LocalModelsCard::hideEvent(QHideEvent* /*event*/) {
    m_stop.request_stop();
}

// The names come first and at once. Each model's headers then fill in its row.
QCoro::Task<> LocalModelsCard::scan() {
    std::exchange(m_stop, {}).request_stop();
    const Job job{.stop = m_stop.get_token()};
    m_table->setEmptyText(tr("Looking…"));
    const auto finding = inBackground([job] { return stores::findModels(stores::allPlaces(), job); });
    const Result<stores::Findings> findings = co_await finding;
    // Going away stops the job too.
    if (job.stop.stop_requested())
        co_return;
    m_models = findings ? findings->models : std::vector<stores::FoundModel>();
    const QStringList notices = findings ? findings->notices : QStringList{findings.error().message()};
    m_notices->setText(displayText(formatList(notices, 2).toStdString()));
    m_notices->setVisible(!notices.isEmpty());
    m_table->clearSelection();
    applyFilter();
    // Another scan replaces the list only after it has stopped this one.
    for (stores::FoundModel& found : m_models) {
        const auto reading = inBackground([found] { return stores::describe(found); });
        const Result<stores::FoundModel> described = co_await reading;
        if (job.stop.stop_requested())
            co_return;
        found = described.value_or(found);
        m_rows->refresh(m_shown.size());
    }
}

void LocalModelsCard::applyFilter() {
    const std::vector<size_t> before = std::exchange(m_shown, {});
    for (size_t position = 0; position < m_models.size(); ++position) {
        const stores::FoundModel& found = m_models[position];
        if ((found.name + ' ' + found.place.title).contains(m_filter->text(), Qt::CaseInsensitive))
            m_shown.push_back(position);
    }
    if (m_shown != before)
        m_table->clearSelection();
    m_table->setEmptyText(m_models.empty() ? tr("Hugging Face, LM Studio, llama.cpp and Ollama keep no models here. "
                                                "Add a folder of your own under Folders.")
                                           : tr("No model fits the filter."));
    m_rows->refresh(m_shown.size());
}

QVariant LocalModelsCard::cell(size_t row, int column, int role) const {
    const stores::FoundModel& found = m_models[m_shown[row]];
    const bool isFaulty = !found.fault.isEmpty();
    if (role == Qt::ToolTipRole)
        return plainToolTip(isFaulty ? found.fault
                                     : displayPath(column == LocalPlace ? found.place.folder : found.path));
    if (role == Qt::DecorationRole && column == LocalKind && isFaulty)
        return icon("warning", Ink::Warning);
    if (role != Qt::DisplayRole)
        return {};
    switch (column) {
    case LocalName:
        return displayText(found.name.toStdString());
    case LocalKind:
        return !isFaulty ? found.kindText() : found.format ? tr("Damaged") : tr("Cannot be opened");
    case LocalSize:
        return found.format ? formatBytes(found.bytes) : QString();
    default:
        return displayText(found.place.title.toStdString());
    }
}

void LocalModelsCard::openCurrent() {
    if (const QModelIndexList rows = m_table->selectionModel()->selectedRows(); !rows.isEmpty())
        Q_EMIT pathRequested(m_models[m_shown[static_cast<size_t>(rows.front().row())]].path);
}

void LocalModelsCard::fillFolderMenu(QMenu& menu) {
    menu.addAction(tr("&Add a folder…"), this, [this] { askAndAddFolder(); });
    menu.addAction(tr("&Look again"), this, [this] { scan(); });
    menu.addSeparator();
    for (const QString& folder : settings::modelFolders()) {
        menu.addAction(tr("Stop listing %1").arg(withoutMnemonic(displayPath(folder))), this, [this, folder] {
            QStringList folders = settings::modelFolders();
            folders.removeAll(folder);
            settings::setModelFolders(folders);
            scan();
        });
    }
}

QCoro::Task<> LocalModelsCard::askAndAddFolder() {
    const QPointer self(this);
    auto asking = askOpenPaths(this, tr("Add a folder of models"), QFileDialog::Directory);
    const QStringList chosen = co_await asking;
    if (!self || chosen.isEmpty())
        co_return;
    QStringList folders = settings::modelFolders() + chosen;
    folders.removeDuplicates();
    settings::setModelFolders(folders);
    scan();
}

} // namespace ws
