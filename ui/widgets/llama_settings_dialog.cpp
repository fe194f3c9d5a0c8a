#include "ui/widgets/llama_settings_dialog.h"

#include "core/runner/llama_command.h"
#include "ui/document/settings.h"
#include "ui/style/plain_text.h"
#include "ui/widgets/file_prompts.h"

#include <QPointer>

namespace ws {

LlamaSettingsDialog::LlamaSettingsDialog(QWidget* parent) : QDialog(parent) {
    setWindowTitle(tr("Choose llama.cpp"));
    m_path->setObjectName("llamaPath");
    m_path->setMinimumWidth(56 * fontMetrics().horizontalAdvance('0'));
    m_path->setText(settings::llamaProgram());
    m_verdict->setMinimumHeight(3 * fontMetrics().height());
    m_save->setObjectName("saveLlama");
    auto* browseButton = new QPushButton(tr("&Browse…"));

    connect(m_path, &QLineEdit::textChanged, this, &LlamaSettingsDialog::check);
    connect(browseButton, &QPushButton::clicked, this, [this] { browse(); });

    connect(m_save, &QPushButton::clicked, this, [this] {
        settings::setLlamaProgram(chosen());
        accept();
    });

    auto* pathRow = new QHBoxLayout;
    pathRow->setSpacing(8);
    pathRow->addWidget(m_path, 1);
    pathRow->addWidget(browseButton);
    auto* rows = new QVBoxLayout(this);
    rows->setContentsMargins(20, 18, 20, 16);
    rows->setSpacing(10);
    rows->addWidget(
        plainLabel(tr("The program llama or llama-completion (llama-cli in older releases), or its folder")));
    rows->addLayout(pathRow);
    rows->addWidget(m_verdict, 1);
    rows->addLayout(buttonRow(*this, nullptr, QDialogButtonBox::Cancel, {m_save}));
    m_save->setDefault(true);
    check();
}

QString LlamaSettingsDialog::chosen() const {
    const QString text = m_path->text().trimmed();
    if (text.startsWith("~/"))
        return QDir::homePath() + text.mid(1);
    return text.isEmpty() ? text : QDir().absoluteFilePath(text);
}

void LlamaSettingsDialog::check() {
    m_check.start([path = chosen()] { return findLlama(path); },
                  [this](const Result<QString>& program) {
                      m_verdict->setMessages(
                          {program ? Message{Message::Kind::Success, tr("Found %1").arg(displayPath(*program))}
                                   : Message{Message::Kind::Warning, program.error().message()}});
                      m_save->setEnabled(program || chosen().isEmpty());
                  });
}

QCoro::Task<> LlamaSettingsDialog::browse() {
    const QPointer self(this);
    auto asking = askOpenPath(this, windowTitle(), tr("llama.cpp (llama llama-completion llama-cli)"));
    const QString path = co_await asking;
    if (self && !path.isEmpty())
        m_path->setText(path);
}

} // namespace ws
