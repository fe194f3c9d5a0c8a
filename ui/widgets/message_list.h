#pragma once

#include <QIcon>
#include <QLabel>
#include <QSet>
#include <QWidget>

namespace ws {

struct Message {
    enum class Kind : uint8_t { Success, Note, Warning, Question, Error };

    Kind kind = Kind::Note;
    QString text;

    bool operator==(const Message&) const = default;
};

/// Each kind has a shape of its own as well as a colour.
QIcon iconOf(Message::Kind kind);

/// Wrapped messages with their icons. A question has a box to tick, and a list of names is folded into its count.
class MessageList : public QWidget {
    Q_OBJECT

public:
    MessageList();

    /// A question that was answered stays answered.
    void setMessages(std::vector<Message> messages);
    bool allAnswered() const;

Q_SIGNALS:
    void answered();

    /// The names of a message have been shown or hidden, so the list has another height.
    void unfolded();

private:
    QWidget* makeRow(const Message& message);
    QWidget* makeFoldButton(QLabel& label, const QString& whole, const QString& counted);

    std::vector<Message> m_messages;
    QSet<QString> m_answers;
    QSet<QString> m_unfolded;
};

} // namespace ws
