#include "ui/dialogs/cast_dialog.h"

#include "ui/dialogs/cast_row_delegate.h"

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

std::vector<Message> messagesOf(const CastPlan& plan) {
    std::vector<Message> messages;
    for (const QString& error : plan.errors)
        messages.push_back({Message::Kind::Error, error});
    for (const Question& question : plan.questions)
        messages.push_back({Message::Kind::Question, question.text});
    if (plan.swap && plan.result)
        messages.push_back({Message::Kind::Success, plan.swap->text()});
    for (const QString& notice : plan.notices)
        messages.push_back({Message::Kind::Note, notice});
    // Last, since a long list would push the notices out of view.
    if (plan.swap && plan.result && !plan.swap->notSwapped.empty())
        messages.push_back(notSwappedIn(*plan.swap));
    if (messages.empty())
        messages.push_back({Message::Kind::Success, msg("Ready. Every other tensor stays as it is, byte for byte.")});
    return messages;
}

/// Whether a click that was meant for `seen` can stand for `plan`: the same targets, and nothing new to read.
bool hasNoSurprise(const CastPlan& plan, const CastPlan& seen) {
    return messagesOf(plan) == messagesOf(seen) &&
           std::ranges::equal(plan.rows, seen.rows, {}, &CastRow::target, &CastRow::target);
}

QString sizeChange(const CastPlan& plan) {
    if (plan.bytesAfter == plan.bytesBefore)
        return msg("The size stays %1", formatBytes(plan.bytesBefore));
    const auto [smaller, larger] = std::minmax(plan.bytesBefore, plan.bytesAfter);
    return msg("Size: %1 → %2 (%3%4)", formatBytes(plan.bytesBefore), formatBytes(plan.bytesAfter),
               plan.bytesAfter > plan.bytesBefore ? "+" : "−", formatBytes(larger - smaller));
}

} // namespace

CastDialog::CastDialog(std::shared_ptr<const CastInputs> inputs, CastOptions options,
                       std::shared_ptr<const CastPlan> plan, QWidget* parent)
    : QDialog(parent), m_inputs(std::move(inputs)), m_options(std::move(options)) {
    const Voice& voice = m_inputs->voice;
    setWindowTitle(voice.isDelta ? tr("Fuse a delta") : tr("Cast a voice"));
    auto* title = new ElidedLabel(Ink::Text);
    title->setFont(scaledFont(1.25, QFont::DemiBold));
    title->setText(msg(voice.isDelta ? "Fuse %1 into %2" : "Cast %1 onto %2", voice.model->name.toStdString(),
                       m_inputs->target->name.toStdString()));

    m_messageArea->setFrameShape(QFrame::NoFrame);
    m_messageArea->setFocusPolicy(Qt::NoFocus);
    m_messageArea->setWidgetResizable(true);
    m_messageArea->setWidget(m_messages);
    m_tableCard = makeTable();

    auto* rows = new QVBoxLayout(this);
    rows->setContentsMargins(20, 16, 20, 16);
    rows->setSpacing(14);
    rows->addWidget(title);
    rows->addWidget(m_tableCard, 1);
    rows->addWidget(m_form);
    rows->addWidget(m_messageArea);
    rows->addLayout(makeButtons());

    connect(m_rows, &CastRowsModel::optionsEdited, this, &CastDialog::replan);
    connect(m_form, &CastOptionsForm::optionsEdited, this, &CastDialog::replan);
    connect(m_messages, &MessageList::answered, this, &CastDialog::updateButtons);
    const bool hasManyRows = plan->rows.size() > 1 || voice.kind == VoiceKind::WholeModel || m_options.onlyType;
    const int characters = hasManyRows ? 152 : 130;
    resize(std::min(characters * fontMetrics().horizontalAdvance('0'), screen()->availableSize().width() - 40), 0);
    showPlan(std::move(plan));
    // With faults in the plan, the work starts in the table.
    (m_export->isEnabled() ? m_export : m_tableCard)->setFocus();
}

QWidget* CastDialog::makeTable() {
    auto* table = new DataTable(tr("Cast plan"));
    table->setModel(m_rows);
    auto* delegate = new CastRowDelegate(m_inputs->target, table);
    table->setItemDelegate(delegate);
    // What is typed in a cell is not in the plan yet.
    connect(delegate, &CastRowDelegate::editingChanged, m_export, [this](bool isEditing) {
        m_isEditing = isEditing;
        if (isVisible())
            updateButtons();
    });
    table->setColumnWidths({0, 0, 10, 19, 16, 10, 8});
    table->setSelectionMode(QAbstractItemView::SingleSelection);
    table->setSelectionBehavior(QAbstractItemView::SelectItems);
    table->setEditTriggers(QAbstractItemView::EditKeyPressed | QAbstractItemView::AnyKeyPressed);
    table->setEmptyText(tr("Nothing is chosen."));
    connect(table, &QAbstractItemView::clicked, table, [table](const QModelIndex& index) {
        if (index.flags().testFlag(Qt::ItemIsEditable))
            table->edit(index);
    });

    auto* card = new QFrame;
    card->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Ignored);
    card->setObjectName("card");
    auto* inside = new QVBoxLayout(card);
    inside->setContentsMargins(4, 3, 4, 3);
    inside->setSpacing(0);
    inside->addWidget(table);
    inside->addLayout(makeErrorLine(*table));
    card->setFocusProxy(table);
    return card;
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

QLayout* CastDialog::makeButtons() {
    auto* cancel = new QPushButton(tr("Cancel"));
    m_export->setObjectName("castAndExport");
    m_add->setObjectName("addToChanges");
    m_export->setDefault(true);
    connect(cancel, &QPushButton::clicked, this, &QDialog::reject);
    connect(m_add, &QPushButton::clicked, this, [this] { choose(AddToChanges); });
    connect(m_export, &QPushButton::clicked, this, [this] { choose(CastAndExport); });

    auto* row = new QHBoxLayout;
    row->setSpacing(8);
    row->addWidget(m_summary, 1);
    for (QPushButton* button : {cancel, m_add, m_export})
        row->addWidget(button);
    return row;
}

void CastDialog::replan() {
    m_isPlanning = true;
    m_waitingChoice.reset();
    m_planning.start([inputs = m_inputs,
                      options = m_options] { return std::make_shared<const CastPlan>(planCast(*inputs, options)); },
                     [this](const Result<std::shared_ptr<const CastPlan>>& plan) {
                         const std::shared_ptr<const CastPlan> seen = m_plan;
                         m_isPlanning = false;
                         showPlan(plan ? *plan
                                       : std::make_shared<CastPlan>(CastPlan{.errors = {plan.error().message()}}));
                         const auto choice = std::exchange(m_waitingChoice, std::nullopt);
                         if (choice && hasNoSurprise(*m_plan, *seen))
                             choose(*choice);
                     });
}

void CastDialog::showPlan(std::shared_ptr<const CastPlan> plan) {
    m_plan = std::move(plan);
    m_rows->setPlan(m_plan);
    m_form->follow(*m_plan);
    m_messages->setMessages(messagesOf(*m_plan));
    updateButtons();
    makeRoom();
}

// The dialog grows with its plan as far as the screen allows, and never shrinks under the pointer.
void CastDialog::makeRoom() {
    const int line = fontMetrics().height() + 10;
    const int spareLines = std::max(screen()->availableSize().height() / line - 18, 6);
    const int rows = std::clamp(static_cast<int>(m_plan->rows.size()), 1, std::min(spareLines * 3 / 5, 10));
    const int messages = std::clamp(m_messages->heightForWidth(width() - 60) + 4, 2 * line, spareLines * 2 / 5 * line);
    m_tableCard->setMinimumHeight(std::max(m_tableCard->minimumHeight(), (rows + 2) * line + 14));
    m_messageArea->setFixedHeight(std::max(m_messageArea->minimumHeight(), messages));
    layout()->activate();
    resize(width(), std::max(height(), layout()->totalMinimumHeightForWidth(width())));
    if (const int overhang = frameGeometry().bottom() - screen()->availableGeometry().bottom();
        overhang > 0 && isVisible())
        move(x(), std::max(y() - overhang, screen()->availableGeometry().top()));
}

void CastDialog::updateButtons() {
    const bool isAnswered = m_messages->allAnswered();
    m_export->setEnabled(m_plan->result && isAnswered && !m_isEditing);
    m_add->setEnabled(m_export->isEnabled());
    m_summary->setText(m_isEditing       ? tr("Press Enter to finish the cell, or Esc to leave it as it was.")
                       : !m_plan->result ? tr("Mend or untick what cannot be cast to go on.")
                       : isAnswered      ? sizeChange(*m_plan)
                                         : tr("%1. Tick Yes to go on.").arg(sizeChange(*m_plan)));
}

// The buttons stay enabled while a plan is on its way, or they would flicker under the slider.
void CastDialog::choose(Choice choice) {
    if (m_isPlanning)
        m_waitingChoice = choice;
    else if (m_export->isEnabled())
        done(choice);
}

} // namespace ws
