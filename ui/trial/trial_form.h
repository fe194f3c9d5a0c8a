#pragma once

#include "core/runner/llama_command.h"
#include "ui/pages/editors/text_editor.h"

#include <QCheckBox>
#include <QSpinBox>

namespace ws {

/// The prompt of a trial, and how to sample.
class TrialForm : public QWidget {
    Q_OBJECT

public:
    /// An empty prompt in `request` gives one that suits the model.
    TrialForm(const TrialRequest& request, bool hasChatTemplate);

    TrialRequest request() const;

Q_SIGNALS:
    void promptChanged();

private:
    TextEditor* m_prompt = new TextEditor(tr("Prompt"));
    QSpinBox* m_seed = new QSpinBox;
    QSpinBox* m_tokens = new QSpinBox;
    QDoubleSpinBox* m_temperature = new QDoubleSpinBox;
    QCheckBox* m_chat = new QCheckBox(tr("Apply the c&hat template"));
};

} // namespace ws
