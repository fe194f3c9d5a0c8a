#include "ui/pages/compare/compare_page.h"

#include "core/analysis/figures.h"
#include "core/analysis/pending.h"
#include "ui/charts/grid_choice.h"
#include "ui/charts/save_picture.h"
#include "ui/style/plain_text.h"

#include <QHeaderView>

#include <ranges>

namespace ws {
namespace {

enum Face : uint8_t { Invitation, Results };

/// A heading and its controls over some content.
QWidget* panel(const QString& heading, std::initializer_list<QWidget*> controls, QWidget* content) {
    auto* frame = new QFrame;
    frame->setObjectName("panel");
    auto* header = new QHBoxLayout;
    header->setContentsMargins(16, 6, 8, 0);
    header->addWidget(plainLabel(heading, LabelStyle::Heading), 1);
    for (QWidget* control : controls)
        header->addWidget(control);
    auto* rows = new QVBoxLayout(frame);
    rows->setContentsMargins({});
    rows->setSpacing(2);
    rows->addLayout(header);
    rows->addWidget(content, 1);
    return frame;
}

std::vector<size_t> worstPairs(const std::vector<PairResult>& results) {
    constexpr size_t most = 20;
    std::vector<std::pair<double, size_t>> ranked;
    for (size_t pair = 0; pair < results.size(); ++pair) {
        if (results[pair].hasChangedValues())
            ranked.emplace_back(-results[pair].badness(), pair);
    }
    const auto end = ranked.begin() + std::min(std::ssize(ranked), std::ptrdiff_t{most});
    std::ranges::partial_sort(ranked, end);
    std::vector<size_t> pairs;
    std::ranges::copy(std::span(ranked.begin(), end) | std::views::values, std::back_inserter(pairs));
    return pairs;
}

QString whyNoWorst(const Comparison& comparison) {
    if (!comparison.isComplete())
        return {};
    if (comparison.bytesToDownload() > 0)
        return msg("The values are not downloaded.");
    if (comparison.paired()->work == 0)
        return msg("No tensors could be compared.");
    return comparison.totals().error.unequal > 0 ? msg("No value differs by more than rounding.")
                                                 : msg("No compared value differs.");
}

} // namespace

ComparePage::ComparePage() {
    m_gridPanel = makeGridPanel();
    QSplitter* left = rememberedSplitter("compareLeft", Qt::Vertical, {m_gridPanel, makeTablePanel()}, {290, 330}, 1);
    QSplitter* right = rememberedSplitter("compareRight", Qt::Vertical, {makeWorstPanel(), m_details}, {200, 420}, 1);
    QSplitter* both = rememberedSplitter("compare", Qt::Horizontal, {left, right}, {650, 380}, 0);
    m_messages->setContentsMargins(16, 0, 16, 8);
    m_tabs = new CompareTabs(both);

    auto* results = new QWidget;
    auto* rows = new QVBoxLayout(results);
    rows->setContentsMargins({});
    rows->setSpacing(0);
    rows->addLayout(makeHeader());
    rows->addWidget(m_messages);
    rows->addWidget(m_tabs, 1);
    m_stack->addWidget(makeInvitation());
    m_stack->addWidget(results);
    auto* outer = new QVBoxLayout(this);
    outer->setContentsMargins({});
    outer->addWidget(m_stack);

    m_progressTimer.setInterval(100);
    connect(&m_progressTimer, &QTimer::timeout, this,
            [this] { m_progress->setShare(m_comparison ? m_comparison->progress() : 0); });
}

QWidget* ComparePage::makeInvitation() {
    QLabel* text =
        wrappingLabel(tr("See how far each tensor is from its counterpart: a quantized model from its source, or a "
                         "tune from its base, in any formats. Drop the reference here, or choose it."),
                      LabelStyle::Muted);
    text->setAlignment(Qt::AlignCenter);
    text->setFixedWidth(56 * fontMetrics().horizontalAdvance('0'));
    text->setMinimumHeight(text->heightForWidth(text->width()));
    auto* invitation = new QWidget;
    auto* rows = new QVBoxLayout(invitation);
    rows->setSpacing(12);
    rows->addStretch(2);
    for (QWidget* part : std::initializer_list<QWidget*>{
             new IconView(icon("compare", Ink::Muted), 44),
             plainLabel(tr("Compare with a reference"), LabelStyle::Title), text,
             menuButton(tr("Choose a reference"), [this](QMenu& menu) { Q_EMIT referencesWanted(menu); })})
        rows->addWidget(part, 0, Qt::AlignHCenter);
    rows->addStretch(3);
    return invitation;
}

QLayout* ComparePage::makeHeader() {
    m_reference = menuButton({}, [this](QMenu& menu) { Q_EMIT referencesWanted(menu); });
    m_reference->setObjectName("reference");
    m_reference->setAccessibleDescription(tr("The reference"));
    m_summary->setObjectName("compareSummary");
    m_summary->setFont(scaledFont(1, QFont::DemiBold));
    m_progress->setFixedWidth(120);
    m_stop->setObjectName("stopComparing");
    connect(m_stop, &QPushButton::clicked, this, [this] {
        if (m_comparison->isMeasuring())
            m_comparison->stop();
        else
            m_comparison->measure();
    });

    m_download->setObjectName("downloadToCompare");
    connect(m_download, &QPushButton::clicked, this, [this] { m_comparison->download(); });

    m_title->setObjectName("compareTitle");
    connect(m_asOnDisk, &QCheckBox::clicked, this, [this](bool isTicked) { m_comparison->setAsOnDisk(isTicked); });

    auto* sides = new QHBoxLayout;
    sides->setSpacing(8);
    sides->addWidget(m_title);
    sides->addWidget(plainLabel(tr("against"), LabelStyle::Muted));
    sides->addWidget(m_reference);
    sides->addStretch();
    sides->addWidget(m_progress);
    sides->addWidget(m_stop);
    sides->addWidget(m_download);
    sides->addWidget(m_asOnDisk);
    sides->addStrut(m_stop->sizeHint().height());
    auto* rows = new QVBoxLayout;
    rows->setContentsMargins(16, 6, 12, 6);
    rows->setSpacing(2);
    rows->addLayout(sides);
    rows->addWidget(m_summary);
    return rows;
}

QWidget* ComparePage::makeGridPanel() {
    m_gridChoice->setAccessibleName(tr("Which layers to show"));
    m_gridChoice->setSizeAdjustPolicy(QComboBox::AdjustToContents);
    connect(m_gridChoice, &QComboBox::activated, this, [this](int index) { m_grid->setGrid(snapshot(), index); });
    connect(m_grid, &LayerGridView::picked, this, [this](const std::vector<size_t>& tensors) {
        if (const TensorPair* pair = m_grid->worstOf(tensors))
            select(m_comparison->paired()->indexOf(*pair));
    });
    auto* content = new QFrame;
    content->setObjectName("panel");
    auto* rows = new QVBoxLayout(content);
    rows->setContentsMargins(12, 0, 14, 2);
    rows->addWidget(m_grid, 0, Qt::AlignTop);
    return panel(tr("Error by layer and role"), {m_gridChoice, savePictureButton(m_grid, "error-grid")},
                 scrolling(content));
}

QWidget* ComparePage::makeWorstPanel() {
    m_worst->setHorizontalHeaderLabels({tr("Tensor"), msg(errorFigures().front().title)});
    m_worstTable->setObjectName("worstTensors");
    m_worstTable->setModel(m_worst);
    m_worstTable->setHeaderHidden(true);
    m_worstTable->setMinimumHeight(fontMetrics().height() + 12);
    m_worstTable->setNameColumns({0});
    m_worstTable->setItemDelegate(new CellDelegate(m_worstTable, 6));
    m_worstTable->setEditTriggers(QAbstractItemView::NoEditTriggers);
    m_worstTable->setSelectionMode(QAbstractItemView::SingleSelection);
    m_worstTable->setColumnWidths({0, 14});
    connect(m_worstTable->selectionModel(), &QItemSelectionModel::selectionChanged, this,
            [this](const QItemSelection& rows) {
                if (!rows.isEmpty())
                    select(m_worstPairs[rows.front().top()]);
            });
    return panel(tr("Worst tensors"), {m_worstTable->makeSaveButton()}, m_worstTable);
}

QWidget* ComparePage::makeTablePanel() {
    using Model = PairListModel;
    m_table->setObjectName("pairs");
    m_table->setModel(m_pairs);
    m_table->setColumnWidths({0, 18, 7, 11, 9, 9, 9, 8, 24});
    m_table->setSpareColumns(
        {{Model::Snr, 76}, {Model::Rmse, 97}, {Model::Largest, 109}, {Model::Cosine, 121}, {Model::Note, 149}});
    m_table->header()->setSortIndicator(-1, Qt::AscendingOrder);
    m_table->header()->setSortIndicatorClearable(true);
    m_table->setSortingEnabled(true);
    m_table->setNameColumns({0});
    connect(m_table->header(), &QHeaderView::sectionClicked, m_table, &DataTable::scrollToTop);
    connect(m_table->selectionModel(), &QItemSelectionModel::currentRowChanged, this, [this](const QModelIndex& row) {
        if (!row.isValid())
            return;
        const size_t pair = m_pairs->pairAt(row.row());
        m_details->present(m_comparison->paired(), pair, m_comparison->results()[pair].isRounded);
        const auto rank = std::ranges::find(m_worstPairs, pair) - m_worstPairs.begin();
        m_worstTable->selectionModel()->select(m_worst->index(static_cast<int>(rank), 0),
                                               QItemSelectionModel::ClearAndSelect | QItemSelectionModel::Rows);
    });

    QLabel* caution = wrappingLabel(errorIsNotQualityText(), LabelStyle::Muted);
    auto* foot = new QHBoxLayout;
    foot->setContentsMargins(12, 0, 8, 0);
    foot->addWidget(caution, 1);
    foot->addWidget(m_table->makeSaveButton());
    auto* list = new QWidget;
    auto* rows = new QVBoxLayout(list);
    rows->setContentsMargins({});
    rows->setSpacing(0);
    rows->addWidget(m_table, 1);
    rows->addLayout(foot);
    return list;
}

void ComparePage::setComparison(Comparison* comparison) {
    if (m_comparison)
        m_comparison->disconnect(this);
    m_comparison = comparison;
    m_grid->setComparison(comparison);
    if (comparison) {
        connect(comparison, &Comparison::restarted, this, &ComparePage::restart);
        connect(comparison, &Comparison::advanced, this, &ComparePage::showResults);
    }
    restart();
}

void ComparePage::refresh() {
    const Inventory& inventory = snapshot()->inventory;
    fillGridChoice(*m_gridChoice, inventory.grids);
    m_gridPanel->setVisible(!inventory.grids.empty());
    if (!inventory.grids.empty())
        m_grid->setGrid(snapshot(), m_gridChoice->currentIndex());
}

// Reading two models in full waits until someone looks.
void ComparePage::showEvent(QShowEvent* event) {
    Page::showEvent(event);
    if (!m_comparison)
        return;
    if (!m_comparison->isStopped())
        m_comparison->measure();
    m_tabs->present(m_comparison->paired(), m_comparison->mayDownload());
}

void ComparePage::restart() {
    m_details->clear();
    m_tabs->present(nullptr, false);
    m_worstPairs.clear();
    m_worst->setRowCount(0);
    m_pairs->setComparison(m_comparison);
    m_progress->setValue(0);
    const bool hasReference = m_comparison && m_comparison->reference();
    m_stack->setCurrentIndex(hasReference ? Results : Invitation);
    if (!hasReference) {
        m_progressTimer.stop();
        return;
    }
    showTitle();
    if (isVisible() && !m_comparison->isStopped())
        m_comparison->measure();
    showResults();
}

void ComparePage::showTitle() {
    const Comparison& comparison = *m_comparison;
    const QString label = comparison.referenceLabel();
    m_title->setText(comparison.modelLabel());
    m_reference->setText(withoutMnemonic(fontMetrics().elidedText(label, Qt::ElideMiddle, 380)));
    m_reference->setToolTip(plainToolTip(displayPath(comparison.reference()->path)));
    m_asOnDisk->setChecked(comparison.isAsOnDisk());
    m_asOnDisk->setVisible(comparison.chosen() && comparison.eitherHasChanges());
    setPictureTitle(*this, msg("%1 against %2", comparison.modelLabel(), label));
    setIncludesChanges(*this, hasPendingChanges(*comparison.model()) || hasPendingChanges(*comparison.reference()));
}

void ComparePage::showMessages() {
    const Comparison& comparison = *m_comparison;
    std::vector<Message> messages;
    if (!comparison.failure().isEmpty())
        messages.push_back({Message::Kind::Error, comparison.failure()});
    if (comparison.bytesToDownload() > 0)
        messages.push_back(
            {Message::Kind::Note,
             tr("Names and shapes are compared. Values that are on a server are not, until you download them.")});
    for (const QString& notice : comparison.paired() ? comparison.paired()->notices.first(
                                                           std::min<qsizetype>(comparison.paired()->notices.size(), 4))
                                                     : QStringList())
        messages.push_back({Message::Kind::Warning, notice});
    m_messages->setVisible(!messages.empty());
    m_messages->setMessages(std::move(messages));
}

void ComparePage::showResults() {
    const Comparison& comparison = *m_comparison;
    showMessages();
    if (isVisible())
        m_tabs->present(comparison.paired(), comparison.mayDownload());
    m_download->setText(tr("Download %1 and compare").arg(formatBytes(comparison.bytesToDownload())));
    m_download->setVisible(comparison.bytesToDownload() > 0);

    const ComparisonTotals& totals = comparison.totals();
    const QString waiting = comparison.failure().isEmpty() ? tr("Comparing…") : tr("Not compared");
    QString summary = totals.counts.empty() && !comparison.isComplete() ? waiting : totals.summary();
    if (totals.changes.squares > 0)
        summary += tr("  · relative RMSE of those that differ: %1").arg(formatShare(totals.changes.relativeRmse()));
    m_summary->setText(comparison.isComplete() || totals.counts.empty() ? summary : tr("So far: %1").arg(summary));
    m_stop->setText(comparison.isStopped() ? tr("Go on") : tr("Stop"));
    m_stop->setVisible(comparison.paired() && !comparison.isComplete());
    m_progress->setVisible(comparison.isMeasuring());
    if (!comparison.isMeasuring())
        m_progressTimer.stop();
    else if (!m_progressTimer.isActive())
        m_progressTimer.start();

    m_table->setEmptyText(comparison.paired() ? tr("Neither file holds a tensor.") : QString());
    m_pairs->catchUp();
    m_grid->refresh();
    showWorst();
    if (comparison.isComplete() && !m_table->currentIndex().isValid() && !m_worstPairs.empty()) {
        select(m_worstPairs.front());
        showGridOf(m_worstPairs.front());
    }
}

void ComparePage::showWorst() {
    m_worstTable->setEmptyText(whyNoWorst(*m_comparison));
    const std::vector<PairResult>& results = m_comparison->results();
    std::vector<size_t> pairs = worstPairs(results);
    if (pairs == m_worstPairs)
        return;
    m_worstTable->selectionModel()->clear();
    m_worst->setRowCount(0);
    m_worstPairs = std::move(pairs);
    double largest = 0;
    for (const size_t pair : m_worstPairs) {
        const double badness = results[pair].badness();
        largest = std::max(largest, std::isfinite(badness) ? badness : 0);
        QStandardItem* figure = numberItem(formatShare(badness), exactFigure(badness));
        figure->setData(std::isfinite(badness) ? badness / largest : 1, ShareRole);
        m_worst->appendRow({new QStandardItem(displayText(m_comparison->paired()->pairs[pair].name())), figure});
    }
}

void ComparePage::showGridOf(size_t pair) {
    const TensorPair& shown = m_comparison->paired()->pairs[pair];
    const std::vector<LayerGrid>& grids = snapshot()->inventory.grids;
    if (const std::optional<int> index = shown.tensor ? gridHolding(grids, shown.position) : std::nullopt) {
        m_gridChoice->setCurrentIndex(*index);
        m_grid->setGrid(snapshot(), *index);
    }
}

void ComparePage::select(size_t pair) {
    const QModelIndex row = m_pairs->indexOf(pair);
    if (row.row() == m_table->currentIndex().row())
        return;
    m_table->selectionModel()->setCurrentIndex(row, QItemSelectionModel::ClearAndSelect | QItemSelectionModel::Rows);
    m_table->scrollTo(row, QAbstractItemView::PositionAtCenter);
}

} // namespace ws
