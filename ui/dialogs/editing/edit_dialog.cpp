#include "ui/dialogs/editing/edit_dialog.h"

#include <QScreen>

namespace ws {

EditDialog::EditDialog(ModelPtr model, const QString& title, const QString& acceptText, const QString& exportText,
                       QWidget* parent)
    : QDialog(parent), m_model(std::move(model)) {
    setWindowTitle(title);
    auto* heading = new ElidedLabel(Ink::Text);
    heading->setFont(scaledFont(1.25, QFont::DemiBold));
    heading->setText(title);
    m_messageArea->setFrameShape(QFrame::NoFrame);
    m_messageArea->setFocusPolicy(Qt::NoFocus);
    m_messageArea->setWidgetResizable(true);
    m_messageArea->setWidget(m_messages);
    m_summary->setObjectName("editSummary");
    connect(m_messages, &MessageList::answered, this, &EditDialog::updateButtons);

    auto* cancel = new QPushButton(tr("Cancel"));
    connect(cancel, &QPushButton::clicked, this, &QDialog::reject);
    auto* footer = new QHBoxLayout;
    footer->setSpacing(8);
    footer->addWidget(m_summary, 1);
    footer->addWidget(cancel);
    const auto addButton = [&](QPushButton* button, const char* name, Choice choice) {
        button->setObjectName(name);
        connect(button, &QPushButton::clicked, this, [this, choice] { choose(choice); });
        footer->addWidget(button);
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
    rows->addWidget(heading);
    rows->addLayout(m_body, 1);
    rows->addWidget(m_messageArea);
    rows->addLayout(footer);
    m_acceptButtons.back()->setDefault(true);
    updateButtons();
    fitMessages();
}

void EditDialog::resizeTo(int characters, int lines) {
    const QSize wanted(characters * fontMetrics().horizontalAdvance('0'), lines * fontMetrics().height());
    resize(wanted.boundedTo(screen()->availableSize() - QSize(40, 60)));
}

void EditDialog::showEdit(const Edit& edit, const QStringList& errors, const QString& summary) {
    const QStringList seen = m_edit.notices;
    m_edit = edit;
    m_summaryText = summary;
    std::vector<Message> messages;
    for (const QString& error : errors.join('\n').split('\n', Qt::SkipEmptyParts))
        messages.push_back({Message::Kind::Error, error});
    for (const Question& question : edit.questions)
        messages.push_back({Message::Kind::Question, question.text});
    for (const QString& notice : edit.notices)
        messages.push_back({Message::Kind::Note, notice});
    if (messages.empty() && !edit.summary.isEmpty())
        messages.push_back({Message::Kind::Success, tr("Ready. All else stays as it is, byte for byte.")});
    m_messages->setMessages(std::move(messages));
    updateButtons();
    fitMessages();
    // A click that came early stands, unless there is something new to read.
    if (const auto choice = std::exchange(m_waitingChoice, std::nullopt); choice && seen == edit.notices)
        choose(*choice);
}

bool EditDialog::isReady() const {
    return m_edit.result && !m_edit.summary.isEmpty() && m_messages->allAnswered();
}

void EditDialog::updateButtons() {
    for (QPushButton* button : std::as_const(m_acceptButtons))
        button->setEnabled(isReady());
    m_summary->setText(m_messages->allAnswered() || !m_edit.result ? m_summaryText
                                                                   : tr("Tick Yes to go on. %1").arg(m_summaryText));
}

void EditDialog::fitMessages() {
    const int line = fontMetrics().height() + 4;
    m_messageArea->setFixedHeight(std::clamp(m_messages->heightForWidth(width() - 60) + 4, 2 * line, 5 * line));
}

void EditDialog::resizeEvent(QResizeEvent* event) {
    QDialog::resizeEvent(event);
    fitMessages();
}

// The buttons stay as they are while an edit is on its way, or they would flicker under the typing.
void EditDialog::choose(Choice choice) {
    if (m_isPlanning)
        m_waitingChoice = choice;
    else if (isReady())
        done(choice);
}

QWidget* onCard(QWidget* content) {
    auto* card = new QFrame;
    card->setObjectName("card");
    auto* inside = new QVBoxLayout(card);
    inside->setContentsMargins(4, 3, 4, 3);
    inside->addWidget(content);
    return card;
}

} // namespace ws
