#pragma once

#include "ui/widgets/command_row.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/message_list.h"

class QLabel;

namespace ws {

/// A strip above the pages that says what happened and offers what to do next. It starts hidden.
class Banner : public QFrame {
    Q_OBJECT

public:
    Banner();

    QPushButton* addButton(const QString& text);
    void addCloseButton();

    /// It stands beside the command.
    QPushButton* addCommandButton(const QString& text);

    /// It goes below the text, and scrolls if it would take more than a third of the window.
    void addPicture(QWidget* picture);
    void setPictureVisible(bool isVisible);

    /// `command` is offered for copying.
    void present(Message::Kind kind, const QString& text, const QStringList& notes = {}, const QString& command = {});
    void setText(const QString& text);

    /// Offers another command under the first, with notes about it, until the next present().
    void addCommand(const QString& command, const QStringList& warnings);

Q_SIGNALS:
    /// Sent before the picture takes its room.
    void pictureToggled(bool isVisible);

protected:
    void resizeEvent(QResizeEvent* event) override;

private:
    void showNotes(const QStringList& warnings);
    void fitNotes();

    IconView* m_icon = new IconView({}, 22);
    QLabel* m_text;
    QStringList m_noteTexts;
    QHBoxLayout* m_topRow = new QHBoxLayout;
    MessageList* m_notes = new MessageList;
    QScrollArea* m_noteArea = scrolling(m_notes);
    QScrollArea* m_pictureArea = scrolling();
    CommandRow* m_command = new CommandRow(tr("Command that runs the result"));
    CommandRow* m_secondCommand = new CommandRow(tr("Another command that runs the result"));
};

} // namespace ws
