#pragma once

#include "core/edit/edit.h"
#include "ui/document/background.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/message_list.h"

#include <QDialog>
#include <QScrollArea>

namespace ws {

/// A dialog that shows what an edit would do, and works it out again after every change. It can only be accepted with
/// a current edit that changes something and has no open questions.
class EditDialog : public QDialog {
    Q_OBJECT

public:
    /// Results, beside QDialog::Rejected.
    enum Choice : uint8_t { AddToChanges = 1, AddAndExport };

    const Edit& edit() const { return m_edit; }

    /// What the result's suggested file name becomes.
    virtual QString nameAfter(const QString& name) const { return name; }

protected:
    /// With an `exportText`, exporting at once is the default choice.
    EditDialog(ModelPtr model, const QString& title, const QString& acceptText, const QString& exportText,
               QWidget* parent);

    const ModelPtr& model() const { return m_model; }
    QVBoxLayout* body() const { return m_body; }

    /// Runs `work` in the background. `deliver` gets its value and calls showEdit(); a failure is shown instead.
    template <typename Work, typename Deliver>
    void replan(Work work, const Deliver& deliver) {
        m_isPlanning = true;
        m_waitingChoice.reset();
        m_planning.start(std::move(work), [this, deliver](const auto& result) {
            m_isPlanning = false;
            if (result)
                deliver(*result);
            else
                showEdit({}, {result.error().message()}, {});
        });
    }

    /// `edit` has no result if there are errors.
    void showEdit(const Edit& edit, const QStringList& errors, const QString& summary);

    /// A size in characters and lines, as far as the screen allows.
    void resizeTo(int characters, int lines);

    void resizeEvent(QResizeEvent* event) override;

private:
    bool isReady() const;
    void updateButtons();
    void fitMessages();
    void choose(Choice choice);

    ModelPtr m_model;
    Edit m_edit;
    QString m_summaryText;
    bool m_isPlanning = false;
    std::optional<Choice> m_waitingChoice; ///< made while an edit was on its way
    QVBoxLayout* m_body = new QVBoxLayout;

    QScrollArea* m_messageArea = new QScrollArea;
    MessageList* m_messages = new MessageList;
    ElidedLabel* m_summary = new ElidedLabel(Ink::Text);
    QList<QPushButton*> m_acceptButtons;
    LatestRequest m_planning;
};

/// A table or a chart on a panel.
QWidget* onCard(QWidget* content);

} // namespace ws
