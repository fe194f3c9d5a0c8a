#pragma once

#include "core/runner/template_preview.h"
#include "ui/document/latest_job.h"
#include "ui/widgets/controls.h"

#include <QPlainTextEdit>
#include <QTimer>

namespace ws {

/// Shows the prompt that the user's llama.cpp makes of a sample conversation, with the template that is being edited.
class TemplatePreviewPane : public QWidget {
    Q_OBJECT

public:
    explicit TemplatePreviewPane(ModelPtr model);

    /// The preview follows once the typing pauses.
    void setTemplate(std::string text);

private:
    void render();
    void present(const QString& caption, const QString& text, bool isFault);
    QCoro::Task<> chooseLlama();

    ModelPtr m_model;
    std::optional<TemplateTokens> m_tokens; ///< kept, since a folder's tokenizer is slow to read
    std::string m_template;
    ElidedLabel* m_caption = new ElidedLabel;
    IconView* m_warning = new IconView(icon("warning", Ink::Warning), 16);
    QPlainTextEdit* m_prompt = new QPlainTextEdit;
    QTimer m_pause;
    LatestJob m_job;
};

} // namespace ws
