#include "ui/export/export_flow.h"

#include "core/export/operation_log.h"
#include "ui/document/settings.h"
#include "ui/export/export_options_dialog.h"
#include "ui/style/plain_text.h"
#include "ui/widgets/file_prompts.h"

#include <QDesktopServices>

namespace ws {
namespace {

QString suggestedFolder(const Model& model) {
    // The Hugging Face cache and our own data folder are no places for results.
    if (isAddress(model.folder) || model.folder.contains("/snapshots/") || model.folder.startsWith(dataFolder()))
        return QDir::homePath();
    return model.isFolder ? QFileInfo(model.folder).absolutePath() : model.folder;
}

QString suggestedStem(const Snapshot& snapshot, const Conversion& conversion) {
    QString stem = snapshot.suggestedName;
    if (!conversion.tensors.empty())
        stem += '-' + (conversion.tensors.size() == 1 ? displayText(conversion.tensors.front()).remove(".weight")
                                                      : msg("selection"));
    if (!conversion.stripPrefix.empty())
        stem += '-' + Branch{conversion.stripPrefix}.title();
    if (conversion.type)
        stem += '-' + displayText(conversion.type->name);
    if (stem == snapshot.model->name)
        stem += msg("-export");
    return stem.replace('/', '-').left(180);
}

SaveRequest saveRequestFor(const Snapshot& snapshot, const Conversion& conversion, const QString& folder) {
    const Model& model = *snapshot.model;
    const bool isOneTensor = (conversion.tensors.empty() ? model.tensors.size() : conversion.tensors.size()) == 1;
    std::vector<Format> formats{Format::Gguf, Format::Safetensors, Format::Npy};
    std::erase_if(formats, [&](Format format) {
        return (format == Format::Npy && !isOneTensor) || (conversion.type && !formatHasType(format, conversion.type));
    });
    const Format usual = choosesBranch(model, conversion.stripPrefix) ? Format::Safetensors : model.format;
    std::ranges::stable_partition(formats, [&](Format format) { return format == usual; });

    SaveRequest request{.title = msg("Export"),
                        .suggestedPath = folder + '/' + suggestedStem(snapshot, conversion),
                        .confirmsOverwrite = false};
    if (model.isFolder && conversion.tensors.empty() && formats.front() == Format::Safetensors)
        request.filters << msg("Model folder, with its config and tokenizer (*)");
    else
        request.suggestedPath += '.' + formatName(formats.front());
    for (const Format format : formats)
        request.filters << msg("%1 file (*.%2)", formatTitle(format), formatName(format));
    return request;
}

} // namespace

ExportFlow::ExportFlow(QWidget& window, Workspace& workspace) : QObject(&window), m_window(window) {
    connect(m_progress, &ExportProgress::cancelRequested, this, &ExportFlow::cancel);
    m_notice->setAccessibleName(tr("Export result"));
    connect(m_notice->addButton(tr("Open result")), &QPushButton::clicked, this, [this, &workspace] {
        m_notice->hide();
        workspace.open({m_resultPath});
    });
    connect(m_notice->addButton(tr("Show in folder")), &QPushButton::clicked, this,
            [this] { QDesktopServices::openUrl(QUrl::fromLocalFile(QFileInfo(m_resultPath).absolutePath())); });
    m_notice->addCloseButton();
}

ExportFlow::~ExportFlow() {
    cancel();
}

void ExportFlow::cancel() {
    m_stop.request_stop();
}

void ExportFlow::setRunning(bool isRunning) {
    m_isRunning = isRunning;
    Q_EMIT runningChanged(isRunning);
}

bool ExportFlow::refuseWhileRunning() {
    if (m_isRunning)
        showError(&m_window, tr("Cannot export yet"),
                  tr("Another export is running. Your changes are kept; export them when it has finished."));
    return m_isRunning;
}

void ExportFlow::reportFailure(Document* document, const Error& error) {
    if (error.kind() == Error::Kind::Cancelled) {
        Q_EMIT cancelled();
        return;
    }
    if (document)
        document->checkFiles();
    showError(&m_window, tr("Cannot export"), error.message());
}

QString ExportFlow::folderFor(const Model& model) const {
    const bool followsLast = !m_resultPath.isEmpty() && !m_resultPath.startsWith(dataFolder());
    return followsLast ? QFileInfo(m_resultPath).absolutePath() : suggestedFolder(model);
}

QCoro::Task<> ExportFlow::startWithOptions(QPointer<Document> document, std::vector<std::string> selection) {
    auto* dialog = new ExportOptionsDialog(document->model(), std::move(selection), &m_window);
    const int result = co_await runDialog(dialog);
    if (result != QDialog::Accepted || !document)
        co_return;
    const Conversion conversion = dialog->conversion();
    // Such a type settles the format, so rows that it does not fit are refused before a name is asked for.
    if (conversion.type && !conversion.type->inSafetensors) {
        const QPointer self(this);
        const auto trying = inBackground([model = document->snapshot()->model, conversion] {
            QStringList notices;
            convertModel(*model, Format::Gguf, conversion, notices);
        });
        const Result<void> outcome = co_await trying;
        if (!self || !document)
            co_return;
        if (!outcome) {
            reportFailure(document, outcome.error());
            co_return;
        }
    }
    start(document, conversion);
}

QCoro::Task<> ExportFlow::start(QPointer<Document> document, Conversion conversion) {
    if (refuseWhileRunning())
        co_return;
    const QString folder = folderFor(document->model());
    auto asking = askSavePath(&m_window, saveRequestFor(*document->snapshot(), conversion, folder));
    const QString path = co_await asking;
    if (document && !path.isEmpty())
        exportTo(document, path, conversion);
}

QCoro::Task<> ExportFlow::exportTo(QPointer<Document> document, QString path, Conversion conversion) {
    const QPointer self(this);
    const SnapshotPtr snapshot = document->snapshot();
    const auto planning = inBackground([model = snapshot->model, path, conversion] {
        return std::make_shared<const ExportPlan>(planExport(*model, path, conversion));
    });
    const Result<PlanPtr> plan = co_await planning;
    if (!self)
        co_return;
    if (!plan) {
        reportFailure(document, plan.error());
        co_return;
    }
    deliver(*plan, document, conversion.tensors.empty() && conversion.stripPrefix.empty() ? snapshot : nullptr);
}

QCoro::Task<bool> ExportFlow::deliver(PlanPtr plan, QPointer<Document> document, SnapshotPtr whole) {
    const QPointer self(this);
    for (const Question& question : plan->questions) {
        auto asking = confirm(&m_window, tr("Export"), question.text, tr("Replace"));
        const bool mayReplace = co_await asking;
        if (!mayReplace)
            co_return false;
    }
    if (refuseWhileRunning())
        co_return false;

    auto writing = write(document, plan);
    const bool isWritten = co_await writing;
    if (isWritten && document)
        document->noteExport(whole);
    if (self)
        setRunning(false);
    co_return isWritten;
}

QCoro::Task<bool> ExportFlow::write(QPointer<Document> document, PlanPtr plan) {
    const QPointer self(this);
    const QString name = displayPath(fileNameOf(plan->path));
    const ModelPtr original = document ? document->original() : nullptr;
    m_stop = {};
    const Job job{.stop = m_stop.get_token(), .mayDownload = true};
    m_notice->hide();
    m_progress->follow(name, job.progress);
    setRunning(true);

    const ReadBack readBack = settings::verifiesExports() ? ReadBack::Everything : ReadBack::Header;
    const auto running = inBackground([plan, job, readBack] { runExport(*plan, job, readBack); });
    const Result<void> outcome = co_await running;
    if (!self)
        co_return false;
    const double seconds = m_progress->finish();
    if (!outcome) {
        reportFailure(document, outcome.error());
        co_return false;
    }
    m_resultPath = plan->path;
    m_trial->noteExport(original, *plan);
    m_notice->present(Message::Kind::Success,
                      tr("Exported %1: %2 in %3 s.")
                          .arg(name, formatBytes(plan->bytes), QString::number(std::max(seconds, 0.1), 'f', 1)),
                      plan->notices, runCommand(*plan));
    co_return true;
}

} // namespace ws
