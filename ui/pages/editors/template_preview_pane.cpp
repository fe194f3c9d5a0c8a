#include "ui/pages/editors/template_preview_pane.h"

#include "core/runner/llama_command.h"
#include "ui/document/settings.h"
#include "ui/style/plain_text.h"
#include "ui/widgets/llama_settings_dialog.h"
#include "ui/widgets/prompts.h"

#include <QFontDatabase>

namespace ws {

TemplatePreviewPane::TemplatePreviewPane(ModelPtr model) : m_model(std::move(model)) {
    m_pause.setSingleShot(true);
    m_pause.setInterval(400);
    connect(&m_pause, &QTimer::timeout, this, &TemplatePreviewPane::render);
    m_caption->setObjectName("previewCaption");
    m_warning->hide();
    m_prompt->setObjectName("templatePreview");
    m_prompt->setAccessibleName(tr("Preview of the chat template"));
    m_prompt->setFrameShape(QFrame::NoFrame);
    m_prompt->setReadOnly(true);
    m_prompt->setTabChangesFocus(true);
    m_prompt->setFont(QFontDatabase::systemFont(QFontDatabase::FixedFont));
    QPushButton* choose = linkButton(tr("Choose llama.cpp…"));
    choose->setAutoDefault(false);
    connect(choose, &QPushButton::clicked, this, [this] { chooseLlama(); });

    auto* header = new QHBoxLayout;
    header->setSpacing(8);
    header->addWidget(plainLabel(tr("Preview"), LabelStyle::Heading));
    header->addWidget(m_warning);
    header->addWidget(m_caption, 1);
    header->addWidget(choose);
    auto* rows = new QVBoxLayout(this);
    rows->setContentsMargins(0, 6, 0, 0);
    rows->setSpacing(4);
    rows->addLayout(header);
    rows->addWidget(onCard(m_prompt), 1);
}

void TemplatePreviewPane::setTemplate(std::string text) {
    m_template = std::move(text);
    m_job.cancel();
    // What is shown is of an earlier text from now on.
    m_prompt->setEnabled(false);
    m_warning->hide();
    m_caption->setText(tr("Rendering…"));
    m_pause.start();
}

void TemplatePreviewPane::render() {
    struct Preview {
        TemplateTokens tokens;
        Result<std::string> prompt;
    };
    const auto work = [model = m_model, known = m_tokens, text = m_template,
                       chosen = settings::llamaProgram()](const Job& job) {
        const Result<QString> program = attempt([&] { return findLlama(chosen); });
        if (!program)
            fail("The preview needs llama.cpp. %1\n\n%2", program.error().message(), howToGetLlama());
        Preview preview{known ? *known : TemplateTokens::of(*model)};
        preview.prompt = attempt([&] { return renderSampleChat(*program, text, preview.tokens, job); });
        return preview;
    };
    m_job.start({}, Job::Priority::Interactive, work, [this](const Result<Preview>& preview) {
        if (!preview) {
            present(tr("Not rendered"), preview.error().message(), false);
            return;
        }
        m_tokens = preview->tokens;
        if (preview->prompt)
            present(tr("The prompt that llama.cpp makes of a sample conversation"), displayLines(*preview->prompt),
                    false);
        else
            present(tr("Not rendered"), preview->prompt.error().message(), !m_template.empty());
    });
}

void TemplatePreviewPane::present(const QString& caption, const QString& text, bool isFault) {
    m_caption->setText(caption);
    m_warning->setVisible(isFault);
    m_prompt->setPlainText(text);
    m_prompt->setEnabled(true);
}

QCoro::Task<> TemplatePreviewPane::chooseLlama() {
    const QPointer self(this);
    auto asking = runDialog(new LlamaSettingsDialog(this));
    const int answer = co_await asking;
    if (self && answer == QDialog::Accepted)
        setTemplate(m_template);
}

} // namespace ws
