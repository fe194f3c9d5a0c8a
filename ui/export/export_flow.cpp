#include "ui/export/export_flow.h"

#include "core/converter/converter.h"
#include "core/converter/gguf_adapter.h"
#include "core/export/operation_log.h"
#include "core/export/running.h"
#include "core/export/suggestions.h"
#include "core/formats/open.h"
#include "core/io/output_file.h"
#include "ui/document/settings.h"
#include "ui/export/export_options_dialog.h"
#include "ui/style/plain_text.h"
#include "ui/widgets/file_prompts.h"

#include <QDesktopServices>

namespace ws {
namespace {

struct Written {
    ExportReport report;
    diagram::DiagramPtr diagram; ///< of its audit
};

SaveRequest saveRequestFor(const Snapshot& snapshot, const Conversion& conversion, const QString& folder) {
    const Model& model = *snapshot.model;
    const std::vector<Format> formats = formatsFor(model, conversion);
    SaveRequest request{.title = msg("Export"),
                        .suggestedPath = folder + '/' + suggestedStem(model, snapshot.suggestedName, conversion),
                        .confirmsOverwrite = false};
    if (model.isFolder && conversion.tensors.empty() && formats.front() == Format::Safetensors)
        request.filters << (request.folderFilter = msg("Model folder, with its config and tokenizer (*)"));
    else
        request.suggestedPath += '.' + formatName(formats.front());
    // A single file would leave behind the config that says how it is packed.
    if (model.packed && !request.folderFilter.isEmpty() && !conversion.type)
        return request;
    for (const Format format : formats)
        request.filters << msg("%1 file (*.%2)", formatTitle(format), formatName(format));
    return request;
}

/// What an export has left of the changes of its source.
QString describeSource(const Document* source) {
    if (source && source->hasUnsavedChanges())
        return msg("%1 has changes that are still pending.", source->title());
    if (source && source->hasChangesAside())
        return msg("The changes are now in this file, and no longer pending.");
    return {};
}

} // namespace

ExportFlow::ExportFlow(QWidget& window, Workspace& workspace)
    : QObject(&window), m_window(window), m_workspace(workspace) {
    connect(m_progress, &ExportProgress::cancelRequested, this, &ExportFlow::cancel);
    m_notice->setAccessibleName(tr("Export result"));
    m_compare->setObjectName("compareResult");
    connect(m_compare, &QPushButton::clicked, this, [this] {
        if (showResultAgainstSource())
            Q_EMIT comparisonWanted();
    });
    const auto measure = [this] {
        if (showResultAgainstSource())
            Q_EMIT measurementWanted();
    };
    m_measure->setObjectName("measureResult");
    connect(m_measure, &QPushButton::clicked, this, measure);
    connect(m_trial, &TrialFlow::measurementWanted, this, measure);
    connect(&workspace, &Workspace::changed, this, &ExportFlow::followSource, Qt::QueuedConnection);
    connect(m_open, &QPushButton::clicked, this, [this] {
        m_notice->hide();
        m_workspace.open({m_resultPath});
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
        const auto trying = inBackground(
            [model = document->snapshot()->model, conversion] { convertModel(*model, Format::Gguf, conversion); });
        const Result<void> outcome = co_await trying;
        if (!self || !document)
            co_return;
        if (!outcome) {
            reportFailure(document, outcome.error());
            co_return;
        }
    }
    start(document, conversion, false);
}

QCoro::Task<> ExportFlow::start(QPointer<Document> document, Conversion conversion, bool mayConvert) {
    if (refuseWhileRunning())
        co_return;
    const QString folder = folderFor(document->model());
    auto asking = askSavePath(&m_window, saveRequestFor(*document->snapshot(), conversion, folder));
    const QString path = co_await asking;
    if (!document || path.isEmpty())
        co_return;
    // Whoever saves a whole model as GGUF wants one that runs.
    if (mayConvert && formatOfPath(path) == Format::Gguf && document == m_workspace.current() &&
        (whyNotConvertible(document->model()).isEmpty() || canBecomeGgufAdapter(document->model())))
        Q_EMIT conversionWanted(path);
    else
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
    const bool isWhole = isWholeModel(conversion);
    deliver(*plan, {.source = document,
                    .carried = isWhole && carriesEveryChange(**plan, *snapshot->model) ? snapshot : nullptr,
                    .isWhole = isWhole,
                    .changesTypes = conversion.type != nullptr});
}

QCoro::Task<bool> ExportFlow::deliver(PlanPtr plan, Workspace::Export origin) {
    const QPointer self(this);
    std::vector<Question> questions = plan->questions;
    // An export shows no plan, and its notices come only when the file is written.
    if (!plan->erasures.isEmpty())
        questions.insert(questions.begin(), {Question::Kind::AlreadyQuantized, plan->erasures.join('\n')});
    for (const Question& question : questions) {
        const QString yes = question.kind == Question::Kind::OutputExists ? tr("Replace") : tr("Export anyway");
        auto asking = confirm(&m_window, tr("Export"), question.text, yes);
        const bool isAgreed = co_await asking;
        if (!isAgreed)
            co_return false;
    }
    if (refuseWhileRunning())
        co_return false;

    origin.path = plan->path;
    auto writing = write(plan, origin);
    const bool isWritten = co_await writing;
    if (self)
        setRunning(false);
    co_return isWritten;
}

QCoro::Task<bool> ExportFlow::fetch(QString address, QString path) {
    if (refuseWhileRunning())
        co_return false;
    const QPointer self(this);
    m_stop = {};
    const Job job{.stop = m_stop.get_token(), .mayDownload = true};
    m_progress->follow(tr("Downloading %1").arg(fileNameOf(path)), job.progress);
    setRunning(true);
    const auto fetching = inBackground([address, path, job] {
        if (pathIsTaken(path))
            return;
        const JobScope scope(job);
        const Model model = openModel(address);
        makeFolders(QFileInfo(path).path());
        runExport(planExport(model, path), job);
    });
    const Result<void> outcome = co_await fetching;
    if (!self)
        co_return false;
    m_progress->finish();
    setRunning(false);
    if (!outcome && outcome.error().kind() != Error::Kind::Cancelled)
        showError(&m_window, tr("Cannot fetch %1").arg(fileNameOf(path)), outcome.error().message());
    co_return outcome.has_value();
}

QCoro::Task<bool> ExportFlow::write(PlanPtr plan, Workspace::Export origin) {
    const QPointer self(this);
    const QPointer<Document> document = origin.source;
    const QString name = displayPath(fileNameOf(plan->path));
    const ModelPtr original = document ? document->original() : nullptr;
    m_stop = {};
    const Job job{.stop = m_stop.get_token(), .mayDownload = true};
    m_notice->hide();
    m_progress->follow(tr("Exporting %1").arg(name), job.progress);
    setRunning(true);

    const ReadBack readBack = settings::verifiesExports() ? ReadBack::Everything : ReadBack::Header;
    const auto running = inBackground([plan, job, readBack] {
        Written written{runExport(*plan, job, readBack)};
        if (written.report.audit)
            written.diagram = std::make_shared<diagram::Diagram>(diagram::describe(*written.report.audit));
        return written;
    });
    const Result<Written> outcome = co_await running;
    if (!self)
        co_return false;
    const double seconds = m_progress->finish();
    if (!outcome) {
        reportFailure(document, outcome.error());
        co_return false;
    }
    m_trial->noteExport(original, *plan);
    m_modelfile->noteExport(*plan);
    auto following = m_workspace.followExport(origin);
    co_await following;
    if (!self)
        co_return true;
    announce(*plan, outcome->report, origin, seconds);
    m_auditNotice->present(outcome->report.audit, outcome->diagram);
    co_return true;
}

void ExportFlow::announce(const ExportPlan& plan, const ExportReport& report, const Workspace::Export& origin,
                          double seconds) {
    Document* current = m_workspace.current();
    const bool isOpen = origin.isWhole && current && current->model().files().front().startsWith(plan.path);
    m_resultPath = plan.path;
    m_source = origin.source;
    m_result = isOpen ? current : nullptr;
    if (isOpen && !report.allowedQuantized.empty())
        current->audit().setAllowed(report.allowedQuantized);
    m_open->setVisible(!isOpen);
    m_compare->setVisible(isOpen && m_source && m_source->original()->files() != current->model().files());
    m_measure->setVisible(!m_compare->isHidden() && m_trial->isOffered());
    const QString name = displayPath(fileNameOf(plan.path));
    m_outcome = tr("Exported %1: %2 in %3 s.")
                    .arg(plan.projector ? tr("%1 and its mmproj").arg(name) : name, formatBytes(plan.bytes),
                         QString::number(std::max(seconds, 0.1), 'f', 1));
    if (!report.verdict.isEmpty())
        m_outcome += ' ' + report.verdict;
    const bool hasFailed = report.audit && report.audit->verdict() == Verdict::Fail;
    QStringList notes = report.notices + plan.notices;
    if (isOpen && !plan.model.packed && whyNotConvertible(current->model()).isEmpty())
        notes << tr("To run it in llama.cpp or Ollama, press Quantize and make a GGUF of it.");
    m_notice->present(hasFailed ? Message::Kind::Warning : Message::Kind::Success, m_outcome, notes, runCommand(plan));
    // Whoever writes a voice words the notice itself.
    if (!m_source)
        m_outcome.clear();
    followSource();
}

// The notice stays while the source is undone, changed or closed.
void ExportFlow::followSource() {
    m_compare->setEnabled(m_source && m_result);
    m_measure->setEnabled(m_source && m_result);
    m_trial->setOffersMeasuring(m_source && m_result && !m_measure->isHidden());
    if (!m_outcome.isEmpty())
        m_notice->setText((m_outcome + ' ' + describeSource(m_source)).trimmed());
}

bool ExportFlow::showResultAgainstSource() {
    if (!m_source || !m_result)
        return false;
    m_notice->hide();
    m_result->reference().follow(*m_source);
    m_workspace.setCurrent(m_result);
    return true;
}

} // namespace ws
