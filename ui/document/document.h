#pragma once

#include "ui/document/audit_run.h"
#include "ui/document/reference.h"

#include <QUndoStack>

namespace ws {

/// A model's files, and its pending changes. Undo swaps one snapshot for another, and the stack is clean where the
/// snapshot is that of the files.
class Document : public QObject {
    Q_OBJECT

public:
    Document(SnapshotPtr snapshot, QObject* parent);
    ~Document() override;

    quint64 id() const { return m_id; }
    const SnapshotPtr& snapshot() const { return m_snapshot; }
    const Model& model() const { return *m_snapshot->model; }
    QString title() const;

    /// The model as its files have it.
    const ModelPtr& original() const { return m_onDisk->model; }

    /// What keys and tokens are marked as edited against. All of a conversion's are new, so there it is their first
    /// state.
    const ModelPtr& unedited() const { return model().converted && m_firstConverted ? m_firstConverted : original(); }
    ComparedSide side() const;

    Reference& reference() { return m_reference; }
    Comparison& comparison() { return m_comparison; }
    AuditRun& audit() { return m_audit; }

    enum class Side : uint8_t { Model, Reference };

    /// The choice of a side's mmproj file, which holds for the comparison and the audit.
    Reference& projector(Side side) { return side == Side::Model ? m_projector : m_reference.projector(); }
    bool takesProjector(Side side) const;

    /// The snapshots of what is compared and what is audited, with the tensors of the mmproj file.
    const SnapshotPtr& compared() const;
    const SnapshotPtr& audited() const;

    QUndoStack& undoStack() { return m_undoStack; }

    /// Whether what is shown differs from the files.
    bool hasUnsavedChanges() const { return !m_undoStack.isClean(); }

    /// What the pending changes did, oldest first.
    QStringList changes() const;

    void change(SnapshotPtr next, const QString& description, const QStringList& notices = {});

    /// Shows the files again, now that an export holds the changes. One redo() brings them all back.
    void setChangesAside();
    bool hasChangesAside() const { return m_indexAside > m_undoStack.index(); }
    void redo();

    /// What the files that have replaced ours hold.
    enum class Replacement : uint8_t { WhatIsShown, ConversionOfIt, AnotherModel };

    /// An export has put other files in the place of ours. They are shown, and Undo still leads to the old model, as a
    /// pending change. Changes that the files do not hold stay pending, with the model that they were made to.
    void followReplacement(const Result<SnapshotPtr>& files, Replacement replacement);

    /// Starts again from a fresh reading of the files.
    void reset(SnapshotPtr snapshot);

    /// Why the files no longer hold what is shown, or nothing.
    const QString& whyStale() const { return m_whyStale; }
    void checkFiles();

Q_SIGNALS:
    /// The snapshot, the undo stack, the mmproj file or the staleness is different.
    void changed();

    /// Follows changed() for a change that has more to say.
    void changeNoticed(const QStringList& notices);

private:
    class Swap;

    void followSnapshot();
    void updateComparison();

    quint64 m_id;
    SnapshotPtr m_snapshot;
    SnapshotPtr m_onDisk;
    ModelPtr m_firstConverted;
    Reference m_reference;
    Reference m_projector;
    Comparison m_comparison;
    AuditRun m_audit{*this};
    QString m_whyStale;
    QString m_whyGone; ///< set when an export has left nothing to open in the place of our files
    QUndoStack m_undoStack;
    int m_indexAside = 0; ///< where the stack stood before setChangesAside()
    FileWatch m_files{std::chrono::milliseconds(200)};
    LatestRequest m_check;
};

} // namespace ws
