#include "ui/cast/cast_dialog.h"

#include "ui/cast/cast_row_delegate.h"

#include <QHeaderView>
#include <QScreen>

namespace ws {
namespace {

Message notSwappedIn(const SwapReport& swap) {
    constexpr qsizetype mostListed = 500;
    QStringList names;
    for (const std::string& name : swap.notSwapped)
        names << displayText(name);
    return {Message::Kind::Warning, msg("Not swapped: %1.", formatList(names, mostListed))};
}

QString titleOf(const CastInputs& inputs) {
    return msg(inputs.voice.isDelta ? "Fuse %1 into %2" : "Cast %1 onto %2", inputs.voice.model->name.toStdString(),
               inputs.target->name.toStdString());
}

int lineOf(const QWidget& dialog) {
    return dialog.fontMetrics().height() + 10;
}

} // namespace

CastDialog::CastDialog(std::shared_ptr<const CastInputs> inputs, SnapshotPtr target, CastOptions options,
                       const ShownCastPtr& shown, QWidget* parent)
    : PlanDialog(titleOf(*inputs), tr("&Add to changes"), tr("Cast and &export…"), parent),
      m_inputs(std::move(inputs)),
      m_target(std::move(target)),
      m_options(std::move(options)) {
    const Voice& voice = m_inputs->voice;
    setWindowTitle(voice.model->adapter ? tr("Fuse an adapter")
                   : voice.isDelta      ? tr("Fuse a delta")
                                        : tr("Cast a voice"));
    m_tableCard = makeTable(shown->plan);
    body()->addWidget(m_headline);
    body()->addWidget(m_tableCard, 1);
    body()->addWidget(m_form);

    connect(m_rows, &CastRowsModel::optionsEdited, this, &CastDialog::replan);
    connect(m_views, &CastViews::optionsEdited, this, &CastDialog::replan);
    connect(m_form, &CastOptionsForm::optionsEdited, this, &CastDialog::replan);

    const bool hasManyRows = shown->plan.rows.size() > 1 || voice.kind == VoiceKind::WholeModel || m_options.onlyType;
    const int characters = hasManyRows ? 160 : 148;
    resize(std::min(characters * fontMetrics().horizontalAdvance('0'), roomForDialog(*this).width()), 0);
    showPlan(shown);
    // With faults in the plan, the work starts in the table.
    (defaultButton()->isEnabled() ? defaultButton() : m_tableCard)->setFocus();
}

QWidget* CastDialog::makeTable(const CastPlan& firstPlan) {
    auto* table = new DataTable(tr("Cast plan"));
    table->setObjectName("castRows");
    table->setModel(m_rows);
    auto* delegate = new CastRowDelegate(m_inputs->target, table);
    table->setItemDelegate(delegate);
    // What is typed in a cell is not in the plan yet.
    connect(delegate, &CastRowDelegate::editingChanged, this, [this](bool isEditing) {
        m_isEditing = isEditing;
        if (isVisible())
            showReview(review());
    });
    // "was F8_E4M3" takes its room from the steps.
    const auto hadLongType = [](const CastRow& row) { return row.oldType && row.oldType->name.size() > 4; };
    const int shift = std::ranges::any_of(firstPlan.rows, hadLongType) ? 3 : 0;

    table->setNameColumns({CastRowsModel::Source, CastRowsModel::Target});
    table->setColumnWidths({0, 0, 7, 8, 10, 22 - shift, 16 + shift, 10, 8});
    connect(m_rows, &CastRowsModel::modelReset, table, [this, table] { showSurvival(*table); });
    connect(m_rows, &CastRowsModel::dataChanged, table, [this, table] { showSurvival(*table); });
    table->setSelectionMode(QAbstractItemView::SingleSelection);
    table->setSelectionBehavior(QAbstractItemView::SelectItems);
    table->setEditTriggers(QAbstractItemView::EditKeyPressed | QAbstractItemView::AnyKeyPressed);
    table->setEmptyText(tr("Nothing is chosen."));
    connect(table, &QAbstractItemView::clicked, table, [table](const QModelIndex& index) {
        if (index.flags().testFlag(Qt::ItemIsEditable))
            table->edit(index);
    });

    auto* content = new QWidget;
    auto* inside = new QVBoxLayout(content);
    inside->setContentsMargins({});
    inside->setSpacing(0);
    inside->addWidget(table);
    inside->addLayout(makeErrorLine(*table));
    content->setFocusProxy(table);
    m_views = new CastViews(m_options, content);
    connect(m_views, &CastViews::tensorWanted, table, [this, table](const std::string& name) {
        table->setCurrentIndex(m_rows->indexOf(name));
        table->scrollTo(table->currentIndex(), QAbstractItemView::PositionAtTop);
        table->setFocus();
    });
    QWidget* card = onCard(m_views);
    card->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Ignored);
    card->setFocusProxy(m_views);
    return card;
}

void CastDialog::showSurvival(QTreeView& table) const {
    const auto hasFigures = [](const CastRow& row) { return row.isBlend || row.movement; };
    for (const int column : {CastRowsModel::Moves, CastRowsModel::Survives})
        table.setColumnHidden(column, !m_shown || std::ranges::none_of(plan().rows, hasFigures));
}

QLayout* CastDialog::makeErrorLine(const QAbstractItemView& table) {
    auto* line = new ElidedLabel;
    line->setObjectName("castError");
    const auto follow = [this, line, &table] {
        line->setText(m_rows->errorTextAt(std::max(table.currentIndex().row(), 0)));
    };
    connect(table.selectionModel(), &QItemSelectionModel::currentRowChanged, line, follow);
    connect(m_rows, &CastRowsModel::dataChanged, line, follow);
    connect(m_rows, &CastRowsModel::modelReset, line, follow);
    auto* row = new QHBoxLayout;
    row->setContentsMargins(8, 2, 8, 4);
    row->addWidget(line);
    return row;
}

void CastDialog::replan() {
    startPlanning([inputs = m_inputs, options = m_options,
                   target = m_target] { return ShownCast::of(*inputs, options, *target); },
                  [this](const Result<ShownCastPtr>& shown) {
                      showPlan(shown ? *shown
                                     : std::make_shared<ShownCast>(ShownCast{{.errors = {shown.error().message()}}}));
                  });
}

void CastDialog::showPlan(const ShownCastPtr& shown) {
    const bool hasOtherTargets =
        m_shown && !std::ranges::equal(shown->plan.rows, plan().rows, {}, &CastRow::target, &CastRow::target);
    m_shown = shown;
    m_rows->setPlan(std::shared_ptr<const CastPlan>(shown, &shown->plan));
    m_headline->setCast(shown);
    m_views->setCast(shown);
    m_form->follow(plan());
    showReview(review(), hasOtherTargets);
    makeRoom();
}

PlanDialog::Review CastDialog::review() const {
    const CastPlan& plan = m_shown->plan;
    std::vector<Message> messages = messagesOf(plan.errors, plan.questions, plan.notices);
    if (plan.swap && plan.result) {
        messages.insert(messages.end() - plan.notices.size(), {Message::Kind::Success, plan.swap->text()});
        // Last, since a long list would push the notices out of view.
        if (!plan.swap->notSwapped.empty())
            messages.push_back(notSwappedIn(*plan.swap));
    }
    if (!plan.advice.isEmpty() && plan.result)
        messages.insert(std::ranges::find(messages, Message::Kind::Note, &Message::kind),
                        {Message::Kind::Note, plan.advice});
    addWarnings(messages, m_shown->warnings);
    if (m_isEditing)
        return {messages, tr("Press Enter to finish the cell, or Esc to leave it as it was.")};
    if (!plan.result)
        return {messages, tr("Mend or untick what cannot be cast to go on.")};
    return {messages, m_shown->sizeChange, true};
}

/// Those that the table and the messages can share on this screen.
int CastDialog::spareLines() const {
    return std::max(roomForDialog(*this).height() / lineOf(*this) - 17, 6);
}

int CastDialog::roomForMessages(int wanted, int present) const {
    return std::max(present, std::clamp(wanted, 2 * lineOf(*this), spareLines() * 2 / 5 * lineOf(*this)));
}

// The dialog grows with its plan as far as the screen allows, and never shrinks under the pointer.
void CastDialog::makeRoom() {
    const int rows = std::clamp(m_views->wantedLines(), 1, std::min(spareLines() * 3 / 5 + 2, 11));
    m_tableCard->setMinimumHeight(std::max(m_tableCard->minimumHeight(), (rows + 2) * lineOf(*this) + 14));
    layout()->activate();
    resize(width(), std::max(height(), layout()->totalMinimumHeightForWidth(width())));
    if (const int overhang = frameGeometry().bottom() - screen()->availableGeometry().bottom();
        overhang > 0 && isVisible())
        move(x(), std::max(y() - overhang, screen()->availableGeometry().top()));
}

} // namespace ws
