#include "ui/quantize/calibrate_dialog.h"

#include "core/export/suggestions.h"
#include "ui/document/settings.h"
#include "ui/style/plain_text.h"
#include "ui/widgets/file_prompts.h"
#include "ui/widgets/llama_settings_dialog.h"

namespace ws {

CalibrateDialog::CalibrateDialog(ModelPtr model, QWidget* parent)
    : QDialog(parent),
      m_model(std::move(model)),
      m_path(suggestedFolder(*m_model) + '/' + m_model->name + "-imatrix.gguf") {
    setWindowTitle(tr("Make an importance matrix"));
    m_start->setObjectName("startCalibrating");
    connect(m_start, &QPushButton::clicked, this, [this] {
        if (m_matrix)
            accept();
        else
            askAndStart();
    });
    connect(m_chooseLlama, &QPushButton::clicked, this, [this] {
        auto* dialog = new LlamaSettingsDialog(this);
        connect(dialog, &QDialog::accepted, this, [this] { showMessages({}); });
        runDialog(dialog);
    });
    auto* choice = new QHBoxLayout;
    choice->addWidget(labelFor(m_text, tr("&Text")));
    choice->addWidget(m_text);
    choice->addStretch();
    auto* rows = new QVBoxLayout(this);
    rows->setContentsMargins(20, 18, 20, 16);
    rows->setSpacing(12);
    rows->addWidget(
        wrappingLabel(tr("llama.cpp reads a text with the model, and notes which weights matter most. Quantizing "
                         "then keeps those closest. A text like the one that the model will meet works best.")));
    rows->addLayout(choice);
    rows->addWidget(m_stage);
    rows->addWidget(scrolling(m_messages), 1);
    rows->addLayout(buttonRow(*this, nullptr, QDialogButtonBox::Cancel, {m_chooseLlama, m_start}));
    m_start->setDefault(true);
    resize(78 * fontMetrics().horizontalAdvance('0'), 17 * fontMetrics().height());
}

QCoro::Task<> CalibrateDialog::askAndStart() {
    const QPointer self(this);
    const SaveRequest request{tr("Save the importance matrix"), m_path, {tr("Importance matrix (*.gguf)")}};
    auto asking = askSavePath(this, request);
    const QString path = co_await asking;
    if (!self || path.isEmpty())
        co_return;
    m_path = path;
    using Made = std::pair<std::shared_ptr<const ImportanceMatrix>, QStringList>;
    m_stage->start(
        [model = m_model, path, text = m_text->path(), llama = LlamaChoice{settings::llamaProgram()}](const Job& job) {
            refuseToReplaceOtherThanMatrix(path);
            verifyWritable(QFileInfo(path).path(), 0);
            const Calibration calibration = calibrate(model, text, llama, job);
            refuseToReplaceOtherThanMatrix(path);
            writeSmallFile(path, calibration.file);
            return Made{ImportanceMatrix::read(path), calibration.notices};
        },
        [this](const Result<Made>& made) {
            if (!made) {
                const bool isCancelled = made.error().kind() == Error::Kind::Cancelled;
                showMessages({{isCancelled ? Message::Kind::Note : Message::Kind::Error, made.error().message()}});
                return;
            }
            m_matrix = made->first;
            std::vector<Message> messages{{Message::Kind::Success, tr("Saved %1.").arg(displayPath(m_matrix->path))}};
            for (const QString& notice : made->second)
                messages.push_back({Message::Kind::Warning, notice});
            m_start->setText(tr("&Use it"));
            showMessages(std::move(messages));
        });
    showMessages({});
}

void CalibrateDialog::showMessages(std::vector<Message> messages) {
    m_messages->setMessages(std::move(messages));
    m_start->setEnabled(!m_stage->isRunning());
    for (QWidget* choice : std::initializer_list<QWidget*>{m_text, m_chooseLlama})
        choice->setEnabled(!m_stage->isRunning() && !m_matrix);
}

void CalibrateDialog::done(int result) {
    m_stage->abandon();
    QDialog::done(result);
}

} // namespace ws
