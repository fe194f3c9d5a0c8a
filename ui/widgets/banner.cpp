#include "ui/widgets/banner.h"

#include "core/base/text.h"
#include "ui/style/plain_text.h"

namespace ws {

Banner::Banner() : m_text(wrappingLabel()) {
    setObjectName("banner");
    m_notes->setAutoFillBackground(false);
    m_noteArea->viewport()->setAutoFillBackground(false);
    setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Maximum);
    m_topRow->addWidget(m_icon);
    m_topRow->addWidget(m_text, 1);

    connect(m_notes, &MessageList::unfolded, this, &Banner::fitNotes);

    auto* rows = new QVBoxLayout(this);
    rows->setContentsMargins(16, 10, 12, 10);
    rows->addLayout(m_topRow);
    rows->addWidget(m_pictureArea);
    m_pictureArea->hide();
    rows->addWidget(m_noteArea);
    rows->addWidget(m_command);
    rows->addWidget(m_secondCommand);
    hide();
}

QPushButton* Banner::addButton(const QString& text) {
    auto* button = new QPushButton(text);
    m_topRow->addWidget(button);
    return button;
}

QPushButton* Banner::addCommandButton(const QString& text) {
    auto* button = new QPushButton(text);
    m_command->layout()->addWidget(button);
    return button;
}

void Banner::addCommand(const QString& command, const QStringList& warnings) {
    m_secondCommand->setCommand(command);
    showNotes(warnings);
}

void Banner::addCloseButton() {
    QToolButton* close = iconButton("close", tr("Dismiss"));
    connect(close, &QToolButton::clicked, this, &QWidget::hide);
    m_topRow->addWidget(close);
}

void Banner::addPicture(QWidget* picture) {
    m_pictureArea->setWidget(picture);
    picture->setAutoFillBackground(false);
    m_pictureArea->viewport()->setAutoFillBackground(false);
}

void Banner::setPictureVisible(bool isVisible) {
    Q_EMIT pictureToggled(isVisible);
    m_pictureArea->setVisible(isVisible);
    fitNotes();
}

void Banner::showNotes(const QStringList& warnings) {
    std::vector<Message> messages;
    for (const QString& warning : warnings)
        messages.push_back({Message::Kind::Warning, warning});
    for (const QString& note : std::as_const(m_noteTexts))
        messages.push_back({Message::Kind::Note, note});
    m_noteArea->setVisible(!messages.empty());
    m_notes->setMessages(std::move(messages));
    fitNotes();
}

// More notes scroll, or they would push the window past the edge of a small screen.
void Banner::fitNotes() {
    const int most = 2 * (fontMetrics().height() + 10);
    m_noteArea->setFixedHeight(std::clamp(m_notes->heightForWidth(width() - 44) + 2, 0, most));
    if (const QWidget* picture = m_pictureArea->widget(); picture && !m_pictureArea->isHidden())
        m_pictureArea->setFixedHeight(std::min(picture->heightForWidth(width() - 44) + 2, window()->height() / 3));
}

void Banner::resizeEvent(QResizeEvent* event) {
    QFrame::resizeEvent(event);
    fitNotes();
}

void Banner::setText(const QString& text) {
    m_text->setText(displayLines(text.toStdString()));
}

void Banner::present(Message::Kind kind, const QString& text, const QStringList& notes, const QString& command) {
    m_icon->setIcon(iconOf(kind));
    setText(text);
    m_noteTexts = notes;
    showNotes({});
    m_command->setCommand(command);
    m_secondCommand->setCommand({});
    show();
}

} // namespace ws
