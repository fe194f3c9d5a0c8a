#pragma once

#include "ui/document/audit_run.h"
#include "ui/document/comparison.h"
#include "ui/document/file_watch.h"

#include <QUndoStack>

namespace ws {

/// An open model and its pending changes. Undo swaps one snapshot for another.
class Document : public QObject {
    Q_OBJECT

public:
    Document(SnapshotPtr snapshot, QObject* parent);
    ~Document() override;

    quint64 id() const { return m_id; }
    const SnapshotPtr& snapshot() const { return m_snapshot; }
    const Model& model() const { return *m_snapshot->model; }
    QString title() const;

    /// The model as it was opened.
    const ModelPtr& original() const { return m_original; }

    Comparison& comparison() { return m_comparison; }
    AuditRun& audit() { return m_audit; }

    QUndoStack& undoStack() { return m_undoStack; }
    /// Whether what is shown is in no file: a change is not exported, or an export has taken the original's place.
    bool hasUnsavedChanges() const { return (m_undoStack.index() > 0 || m_isOverwritten) && !m_undoStack.isClean(); }

    /// Whether its first file is still the one at that path.
    bool isStillOnDisk() const;

    /// `whole` is the snapshot that was written, or null if only a part of it was.
    void noteExport(const SnapshotPtr& whole);

    /// Makes another document, as it is now, the reference.
    void compareWith(const Document& other);

    /// What the applied changes did, oldest first.
    QStringList changes() const;

    void change(SnapshotPtr next, const QString& description, const QStringList& notices = {});

    /// Starts again from a fresh reading of the files.
    void reset(SnapshotPtr snapshot);

    /// Why the files no longer hold what is shown, or nothing.
    const QString& whyStale() const { return m_whyStale; }
    void checkFiles();

Q_SIGNALS:
    /// The snapshot, the undo stack or the staleness is different.
    void changed();

    /// Follows changed() for a change that has more to say.
    void changeNoticed(const QStringList& notices);

private:
    class Swap;

    void followSnapshot();

    quint64 m_id;
    SnapshotPtr m_snapshot;
    ModelPtr m_original;
    Comparison m_comparison;
    AuditRun m_audit;
    QString m_whyStale;
    bool m_isOverwritten = false;
    QUndoStack m_undoStack;
    FileWatch m_files{std::chrono::milliseconds(200)};
    LatestRequest m_check;
};

} // namespace ws
