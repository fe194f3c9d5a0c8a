#include "ui/dialogs/plan_dialog.h"

namespace ws {

PlanDialog::PlanDialog(const QString& title, const QString& acceptText, const QString& exportText, QWidget* parent)
    : QDialog(parent) {
    setWindowTitle(title);
    auto* heading = new ElidedLabel(Ink::Text);
    heading->setFont(scaledFont(1.25, QFont::DemiBold));
    heading->setText(title);
    m_summary->setObjectName("editSummary");
    connect(m_messages, &MessageList::answered, this, &PlanDialog::updateButtons);
    connect(m_messages, &MessageList::unfolded, this, &PlanDialog::fitMessages);

    const auto addButton = [this](QPushButton* button, const char* name, Choice choice) {
        button->setObjectName(name);
        connect(button, &QPushButton::clicked, this, [this, choice] { choose(choice); });
        m_acceptButtons << button;
    };
    addButton(exportText.isEmpty() ? primaryButton(acceptText) : new QPushButton(acceptText), "addToChanges",
              AddToChanges);
    if (!exportText.isEmpty())
        addButton(primaryButton(exportText), "addAndExport", AddAndExport);

    m_body->setSpacing(10);
    auto* rows = new QVBoxLayout(this);
    rows->setContentsMargins(20, 16, 20, 16);
    rows->setSpacing(12);
    m_headingRow->setSpacing(32);
    m_headingRow->addWidget(heading);
    m_headingRow->addStretch();
    rows->addLayout(m_headingRow);
    rows->addLayout(m_body, 1);
    rows->addWidget(m_messageArea);
    rows->addLayout(buttonRow(*this, m_summary, QDialogButtonBox::Cancel, m_acceptButtons));
    defaultButton()->setDefault(true);
    m_messageArea->setFixedHeight(0);
    updateButtons();
}

std::vector<Message> PlanDialog::messagesOf(const QStringList& errors, const std::vector<Question>& questions,
                                            const QStringList& notices) {
    std::vector<Message> messages;
    for (const QString& error : errors)
        messages.push_back({Message::Kind::Error, error});
    for (const Question& question : questions)
        messages.push_back({Message::Kind::Question, question.text});
    for (const QString& notice : notices)
        messages.push_back({Message::Kind::Note, notice});
    return messages;
}

void PlanDialog::addWarnings(std::vector<Message>& messages, const QStringList& warnings) {
    auto place = std::ranges::find_if(messages, [](const Message& message) {
        return message.kind != Message::Kind::Error && message.kind != Message::Kind::Question;
    });
    for (const QString& warning : warnings)
        place = messages.insert(place, {Message::Kind::Warning, warning}) + 1;
}

void PlanDialog::showReview(Review review, bool isSurprising) {
    if (review.messages.empty() && review.isAcceptable)
        review.messages.push_back({Message::Kind::Success, m_readyText});
    const bool isAsSeen = !isSurprising && review.messages == m_review.messages;
    m_review = std::move(review);
    m_messages->setMessages(m_review.messages);
    updateButtons();
    fitMessages();
    if (const auto choice = std::exchange(m_waitingChoice, std::nullopt); choice && isAsSeen)
        choose(*choice);
}

void PlanDialog::updateButtons() {
    for (QPushButton* button : std::as_const(m_acceptButtons))
        button->setEnabled(isReady());
    const bool awaitsYes = m_review.isAcceptable && !m_messages->allAnswered();
    m_summary->setText(awaitsYes ? tr("Tick Yes to go on. %1").arg(m_review.summary) : m_review.summary);
}

int PlanDialog::roomForMessages(int wanted, int /*present*/) const {
    const int line = fontMetrics().height() + 4;
    return std::clamp(wanted, 2 * line, 5 * line);
}

void PlanDialog::fitMessages() {
    m_messageArea->setFixedHeight(
        roomForMessages(m_messages->heightForWidth(width() - 60) + 4, m_messageArea->minimumHeight()));
}

void PlanDialog::resizeEvent(QResizeEvent* event) {
    QDialog::resizeEvent(event);
    fitMessages();
}

// The buttons stay as they are while a plan is on its way, or they would flicker under the typing.
void PlanDialog::choose(Choice choice) {
    if (m_isPlanning)
        m_waitingChoice = choice;
    else if (isReady())
        done(choice);
}

} // namespace ws
