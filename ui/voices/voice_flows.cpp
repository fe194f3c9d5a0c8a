#include "ui/voices/voice_flows.h"

#include "core/formats/open.h"
#include "core/voices/library.h"
#include "ui/style/plain_text.h"
#include "ui/voices/extract_dialog.h"
#include "ui/voices/voice_name_dialog.h"
#include "ui/widgets/file_prompts.h"

namespace ws {
namespace {

SaveRequest saveRequestFor(const NewVoice& voice, const QString& folder, const QString& name) {
    SaveRequest request{.title = msg("Save the voice"),
                        .suggestedPath = folder + '/' + name + '.' + formatName(voice.format()),
                        .confirmsOverwrite = false};
    for (const Format format : {voice.format(), voice.format() == Format::Gguf ? Format::Safetensors : Format::Gguf})
        request.filters << msg("%1 file (*.%2)", formatTitle(format), formatName(format));
    return request;
}

bool isIn(const LibraryVoice& voice, const QString& path) {
    return path == voice.entry || path.startsWith(voice.entry + '/');
}

} // namespace

VoiceFlows::VoiceFlows(QWidget& window, Workspace& workspace, ExportFlow& exports, LibraryList& list)
    : QObject(&window), m_window(window), m_workspace(workspace), m_exports(exports), m_list(list) {}

VoiceFlows::Planned VoiceFlows::planEntry(const NewVoice& voice, const QString& name) {
    return {voice, std::make_shared<ExportPlan>(library::planEntry(voice, name))};
}

QCoro::Task<> VoiceFlows::extract(std::vector<std::string> selection) {
    const ModelPtr model = m_workspace.current()->snapshot()->model;
    std::vector<ModelPtr> bases;
    for (const Document* document : m_workspace.documents()) {
        if (document != m_workspace.current() && !document->snapshot()->isDelta)
            bases.push_back(document->snapshot()->model);
    }
    auto* dialog = new ExtractDialog(model, std::move(selection), bases, &m_window);
    const int choice = co_await runDialog(dialog);
    if (choice == QDialog::Rejected)
        co_return;
    const NewVoice voice = dialog->voice();
    const QString name = dialog->name();
    if (choice == ExtractDialog::toLibrary) {
        write(inBackground([voice, name] { return planEntry(voice, name); }));
        co_return;
    }
    auto asking = askSavePath(&m_window, saveRequestFor(voice, m_exports.folderFor(*model), name));
    const QString path = co_await asking;
    if (!path.isEmpty())
        write(inBackground(
            [voice, path] { return Planned{voice, std::make_shared<ExportPlan>(planVoiceFile(voice, path))}; }));
}

QCoro::Task<> VoiceFlows::askAndAdd() {
    auto asking =
        askOpenPaths(&m_window, tr("Add voices, or the heads of models, to the library"), QFileDialog::ExistingFiles);
    const QStringList paths = co_await asking;
    addFiles(paths);
}

QCoro::Task<> VoiceFlows::addFiles(QStringList paths) {
    for (const QString& path : std::as_const(paths)) {
        const Planning planning = inBackground([path] {
            const NewVoice voice = voiceToKeep(std::make_shared<Model>(openModel(path)));
            return planEntry(voice, library::freeName(voice.name));
        });
        auto writing = write(planning);
        const bool goesOn = co_await writing;
        if (!goesOn)
            co_return;
    }
}

QCoro::Task<> VoiceFlows::addTensors(ModelPtr model, std::vector<std::string> names) {
    const Planning planning = inBackground([model, names] {
        const NewVoice voice = names.empty() ? voiceToKeep(model) : extractVoice(model, {.tensors = names});
        return planEntry(voice, library::freeName(voice.name));
    });
    auto writing = write(planning);
    co_await writing;
}

QCoro::Task<bool> VoiceFlows::write(Planning planning) {
    const QPointer self(this);
    const Result<Planned> planned = co_await planning;
    if (!self)
        co_return false;
    if (!planned) {
        showError(&m_window, tr("Cannot save the voice"), planned.error().message());
        co_return true;
    }
    const ExportPlan& plan = *planned->plan;
    auto delivering = m_exports.deliver(planned->plan);
    const bool isWritten = co_await delivering;
    if (!self || !isWritten)
        co_return false;

    const bool isEntry = plan.layout == ExportPlan::Layout::Folder;
    const QStringList warnings = planned->voice.watch->warnings();
    m_exports.notice()->present(warnings.isEmpty() ? Message::Kind::Success : Message::Kind::Warning,
                                (isEntry ? tr("Added %1 to the library: %2.") : tr("Saved the voice %1: %2."))
                                    .arg(fileNameOf(plan.path), formatBytes(plan.bytes)),
                                warnings + plan.notices);
    if (isEntry)
        m_list.select(fileNameOf(plan.path));
    co_return true;
}

bool VoiceFlows::release(const LibraryVoice& voice, const QString& title) {
    const auto readsIt = [&](const FilePtr& file) { return isIn(voice, file->path()); };
    const std::vector<Document*> documents = m_workspace.documents();
    for (const Document* document : documents) {
        if ((document->hasUnsavedChanges() || m_exports.isRunning()) &&
            std::ranges::any_of(document->model().inputs, readsIt)) {
            showError(&m_window, title,
                      tr("The changes to %1 still need this voice. Export or undo them first.").arg(document->title()));
            return false;
        }
    }
    for (Document* document : documents) {
        if (isIn(voice, document->model().path))
            m_workspace.close(document);
    }
    return true;
}

QCoro::Task<> VoiceFlows::rename(LibraryVoice voice) {
    const QPointer self(this);
    const QString title = tr("Cannot rename the voice");
    auto* dialog = new VoiceNameDialog(voice.name, &m_window);
    const int answer = co_await runDialog(dialog);
    const QString name = dialog->name();
    if (answer != QDialog::Accepted || name == voice.name || !release(voice, title))
        co_return;
    const auto renaming = inBackground([old = voice.name, name] { library::rename(old, name); });
    const Result<void> renamed = co_await renaming;
    if (self && renamed)
        m_list.select(name);
    else if (self)
        showError(&m_window, title, renamed.error().message());
}

QCoro::Task<> VoiceFlows::moveToTrash(LibraryVoice voice) {
    const QPointer self(this);
    const QString title = tr("Cannot remove the voice");
    auto asking = confirm(&m_window, tr("Remove the voice?"),
                          tr("Move “%1” from the library to the trash?").arg(voice.name), tr("Move to the trash"));
    const bool isConfirmed = co_await asking;
    if (!isConfirmed || !release(voice, title))
        co_return;
    const auto moving = inBackground([name = voice.name] { return library::moveToTrash(name); });
    const Result<QString> moved = co_await moving;
    if (self && !moved)
        showError(&m_window, title, moved.error().message());
}

} // namespace ws
