#pragma once

#include "core/audit/checkpoint.h"
#include "ui/document/background.h"
#include "ui/document/file_watch.h"
#include "ui/document/snapshot.h"

namespace ws {

/// Joins a model with its mmproj file in the background, and again when one that it found is rewritten.
class CheckpointLoader : public QObject {
    Q_OBJECT

public:
    CheckpointLoader();

    /// Without `projector`, one is looked for beside the model. A null model unloads. This does not signal.
    void load(const ModelPtr& model, const ModelPtr& projector = nullptr);

    /// Null until it is loaded.
    const CheckpointPtr& checkpoint() const { return m_loaded.checkpoint; }

    /// Of the model and its mmproj file together; null if it has none.
    const SnapshotPtr& joinedSnapshot() const { return m_loaded.snapshot; }
    const QString& failure() const { return m_failure; }

Q_SIGNALS:
    void changed();

private:
    struct Loaded {
        CheckpointPtr checkpoint;
        SnapshotPtr snapshot;
    };

    void start();

    ModelPtr m_model;
    ModelPtr m_chosen;
    ModelPtr m_found;    ///< kept across edits, as what was measured of it holds only for this opening
    FolderPtr m_foundIn; ///< the same object until the model is opened again
    Loaded m_loaded;
    QString m_failure;
    FileWatch m_files{std::chrono::milliseconds(200)};
    LatestRequest m_loading;
};

} // namespace ws
