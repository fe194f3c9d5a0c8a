#pragma once

#include "core/voices/extract.h"
#include "ui/export/export_flow.h"
#include "ui/voices/library_list.h"

namespace ws {

/// Making voices, and changing the library. Whatever is written goes through the export flow.
class VoiceFlows : public QObject {
    Q_OBJECT

public:
    VoiceFlows(QWidget& window, Workspace& workspace, ExportFlow& exports, LibraryList& list);

    /// From the current document; `selection` is offered beside its head.
    QCoro::Task<> extract(std::vector<std::string> selection);

    QCoro::Task<> askAndAdd();
    QCoro::Task<> addFiles(QStringList paths);

    /// Without names, what would be kept of its file.
    QCoro::Task<> addTensors(ModelPtr model, std::vector<std::string> names);

    QCoro::Task<> rename(LibraryVoice voice);
    QCoro::Task<> moveToTrash(LibraryVoice voice);

private:
    struct Planned {
        NewVoice voice;
        std::shared_ptr<const ExportPlan> plan;
    };
    using Planning = QFuture<Result<Planned>>;

    static Planned planEntry(const NewVoice& voice, const QString& name);

    /// False if the user has stopped it.
    QCoro::Task<bool> write(Planning planning);

    /// Closes the documents that show the voice. False, with an error shown, if work would be lost with its file.
    bool release(const LibraryVoice& voice, const QString& title);

    QWidget& m_window;
    Workspace& m_workspace;
    ExportFlow& m_exports;
    LibraryList& m_list;
};

} // namespace ws
