#include "ui/trial/trial_form.h"

#include "ui/style/plain_text.h"

#include <QBoxLayout>

namespace ws {
namespace {

QLabel* labelFor(const QString& text, QWidget* field) {
    QLabel* label = plainLabel(text);
    label->setBuddy(field);
    // Qt measures a label with a mnemonic a pixel short.
    label->setMinimumWidth(label->sizeHint().width() + 2);
    return label;
}

} // namespace

TrialForm::TrialForm(const TrialRequest& request, bool hasChatTemplate) {
    m_chat->setObjectName("chat");
    m_chat->setEnabled(hasChatTemplate);
    m_chat->setChecked(hasChatTemplate && request.isChat);
    m_chat->setToolTip(hasChatTemplate ? tr("Sends the prompt as a user’s message. Otherwise the model continues it.")
                                       : tr("The result has no chat template."));
    const QString usual =
        m_chat->isChecked() ? tr("Tell me a short story about a lighthouse.") : tr("Once upon a time, there was a");
    m_prompt->setFont(font());
    m_prompt->setBytes((request.prompt.isEmpty() ? usual : request.prompt).toStdString());
    m_prompt->setPlaceholderText(tr("Type a prompt. Shift+Enter starts a new line."));
    m_prompt->leaveEnterToDialog();
    m_prompt->setFixedHeight(3 * fontMetrics().lineSpacing() + 20);
    m_prompt->moveCursor(QTextCursor::End);
    connect(m_prompt, &QPlainTextEdit::textChanged, this, &TrialForm::promptChanged);
    setFocusProxy(m_prompt);

    // llama.cpp takes a seed of -1 for a random one, which would differ between the two runs.
    m_seed->setRange(0, 999'999'999);
    m_seed->setValue(request.seed);
    m_tokens->setRange(1, 4096);
    m_tokens->setSingleStep(32);
    m_tokens->setSuffix(tr(" tokens"));
    m_tokens->setValue(request.tokens);
    m_temperature->setRange(0, 2);
    m_temperature->setSingleStep(0.1);
    m_temperature->setValue(request.temperature);
    m_temperature->setToolTip(tr("At 0, each model always takes its likeliest token."));

    auto* options = new QHBoxLayout;
    using Option = std::pair<QString, QWidget*>;
    for (const auto& [text, field] :
         {Option{tr("S&eed"), m_seed}, {tr("&Length"), m_tokens}, {tr("&Temperature"), m_temperature}}) {
        options->addWidget(labelFor(text, field));
        options->addWidget(field);
        options->addSpacing(14);
    }
    options->addWidget(m_chat);
    options->addStretch();
    auto* rows = new QVBoxLayout(this);
    rows->setContentsMargins({});
    rows->setSpacing(8);
    rows->addWidget(labelFor(tr("&Prompt"), m_prompt));
    rows->addWidget(m_prompt);
    rows->addLayout(options);
}

TrialRequest TrialForm::request() const {
    return {.prompt = QString::fromStdString(m_prompt->bytes()),
            .seed = m_seed->value(),
            .tokens = m_tokens->value(),
            .temperature = m_temperature->value(),
            .isChat = m_chat->isChecked()};
}

} // namespace ws
