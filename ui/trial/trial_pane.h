#pragma once

#include "core/runner/parting.h"
#include "core/runner/trial_models.h"
#include "ui/widgets/controls.h"

#include <QLabel>
#include <QPlainTextEdit>

namespace ws {

/// What one model of a trial writes, or why it writes nothing.
class TrialPane : public Card {
    Q_OBJECT

public:
    /// `name` lets tests find its parts.
    TrialPane(const QString& name, const QString& heading, const TrialModel& model);

    const TrialText& text() const { return m_text; }
    void setText(const TrialText& text);
    void setStatus(const QString& status);

    /// Empties it, and shows `remark` where the text would be.
    void clear(const QString& remark = {});

    /// Shown below whatever the model did write.
    void showFailure(const QString& message);

    /// Fades what both models wrote, and marks the word that follows.
    void markParting(std::optional<qsizetype> position);

protected:
    void changeEvent(QEvent* event) override;

private:
    TrialText m_text;
    std::optional<qsizetype> m_parting;
    IconView* m_failureIcon = new IconView(icon("error", Ink::Danger), 16);
    QLabel* m_status;
    QLabel* m_remark;
    QPlainTextEdit* m_view = new QPlainTextEdit;
    QPlainTextEdit* m_failure = new QPlainTextEdit;
};

} // namespace ws
