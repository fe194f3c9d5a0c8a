#pragma once

#include "core/edit/question.h"
#include "ui/document/background.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/message_list.h"

namespace ws {

/// A dialog that shows what would be done, and works that out again after every change. It can only be accepted with a
/// current plan that has no errors and no open questions.
class PlanDialog : public QDialog {
    Q_OBJECT

public:
    /// Results, beside QDialog::Rejected.
    enum Choice : uint8_t { AddToChanges = 1, AddAndExport };

protected:
    /// What the dialog says about a plan.
    struct Review {
        std::vector<Message> messages;
        QString summary;
        bool isAcceptable = false; ///< once its questions are answered
    };

    /// With an `exportText`, exporting at once is the default choice.
    PlanDialog(const QString& title, const QString& acceptText, const QString& exportText, QWidget* parent);

    /// Shown for a plan about which there is nothing else to say.
    void setReadyText(const QString& text) { m_readyText = text; }

    static std::vector<Message> messagesOf(const QStringList& errors, const std::vector<Question>& questions,
                                           const QStringList& notices);

    /// Puts warnings after the errors and questions, and before the notes.
    static void addWarnings(std::vector<Message>& messages, const QStringList& warnings);

    void addBesideHeading(QWidget* widget) { m_headingRow->insertWidget(1, widget); }
    QVBoxLayout* body() const { return m_body; }
    QPushButton* defaultButton() const { return m_acceptButtons.back(); }

    /// Runs `work` in the background. `deliver` gets its Result, and calls showReview().
    template <typename Work, typename Deliver>
    void startPlanning(Work work, const Deliver& deliver) {
        m_isPlanning = true;
        m_waitingChoice.reset();
        m_planning.start(std::move(work), [this, deliver](const auto& result) {
            m_isPlanning = false;
            deliver(result);
        });
    }

    /// A click that came before the plan stands, unless there is something new to read or `isSurprising`.
    void showReview(Review review, bool isSurprising = false);

    /// The height to give the messages, of which `wanted` would show them all.
    virtual int roomForMessages(int wanted, int present) const;

    void resizeEvent(QResizeEvent* event) override;

private:
    bool isReady() const { return m_review.isAcceptable && m_messages->allAnswered(); }
    void updateButtons();
    void fitMessages();
    void choose(Choice choice);

    Review m_review;
    QString m_readyText = tr("Ready. All else stays as it is, byte for byte.");
    bool m_isPlanning = false;
    std::optional<Choice> m_waitingChoice; ///< made while a plan was on its way

    QHBoxLayout* m_headingRow = new QHBoxLayout;
    QVBoxLayout* m_body = new QVBoxLayout;
    MessageList* m_messages = new MessageList;
    QScrollArea* m_messageArea = scrolling(m_messages);
    ElidedLabel* m_summary = new ElidedLabel(Ink::Text);
    QList<QPushButton*> m_acceptButtons;
    LatestRequest m_planning;
};

} // namespace ws
