#include "ui/document/document.h"

#include "core/analysis/pending.h"
#include "core/audit/joined_projector.h"

namespace ws {
namespace {

/// A model that an export has replaced was never edited, and yet is in no file.
SnapshotPtr markedAsPending(const Snapshot& snapshot) {
    auto model = std::make_shared<Model>(*snapshot.model);
    model->pendingOperation = "edit";
    auto marked = std::make_shared<Snapshot>(snapshot);
    marked->model = std::move(model);
    return marked;
}

} // namespace

class Document::Swap : public QUndoCommand {
public:
    Swap(SnapshotPtr& current, SnapshotPtr other, const QString& text)
        : QUndoCommand(text), m_current(current), m_other(std::move(other)) {}

    void redo() override { std::swap(m_current, m_other); }
    void undo() override { redo(); }

private:
    SnapshotPtr& m_current;
    SnapshotPtr m_other;
};

Document::Document(SnapshotPtr snapshot, QObject* parent)
    : QObject(parent), m_snapshot(std::move(snapshot)), m_onDisk(m_snapshot) {
    static quint64 lastId = 0;
    m_id = ++lastId;
    connect(&m_reference, &Reference::changed, this, &Document::updateComparison);
    connect(&m_projector, &Reference::changed, this, [this] {
        updateComparison();
        Q_EMIT changed();
    });
    connect(&m_undoStack, &QUndoStack::indexChanged, this, &Document::followSnapshot);
    updateComparison();

    connect(&m_files, &FileWatch::changed, this, &Document::checkFiles);
    m_files.watchFilesOf({m_snapshot->model});
    // They may have changed since they were opened.
    checkFiles();
}

// The stack signals as it empties itself.
Document::~Document() {
    m_undoStack.disconnect(this);
}

QString Document::title() const {
    return displayText(model().name.toStdString());
}

ComparedSide Document::side() const {
    return ComparedSide{m_snapshot->model, original(), m_whyStale}.withProjector(m_projector.side());
}

bool Document::takesProjector(Side side) const {
    const ModelPtr model = side == Side::Model ? m_snapshot->model : m_reference.side().shown;
    return model && ws::takesProjector(*model);
}

const SnapshotPtr& Document::compared() const {
    const SnapshotPtr& joined = m_comparison.subject().joinedSnapshot();
    return joined ? joined : m_comparison.model() == original() ? m_onDisk : m_snapshot;
}

const SnapshotPtr& Document::audited() const {
    const SnapshotPtr& joined = m_comparison.audited().joinedSnapshot();
    return joined ? joined : m_comparison.isAsOnDisk() ? m_onDisk : m_snapshot;
}

QStringList Document::changes() const {
    const int clean = m_undoStack.cleanIndex();
    QStringList texts;
    if (clean < 0)
        texts << tr("keep the model that an export has replaced on disk");
    for (int index = clean; index > m_undoStack.index(); --index)
        texts << tr("undo %1 (the file was replaced on disk)").arg(m_undoStack.text(index - 1));
    for (int index = std::max(clean, 0); index < m_undoStack.index(); ++index)
        texts << m_undoStack.text(index);
    return texts;
}

void Document::change(SnapshotPtr next, const QString& description, const QStringList& notices) {
    m_undoStack.push(new Swap(m_snapshot, std::move(next), description));
    if (!notices.isEmpty())
        Q_EMIT changeNoticed(notices);
}

void Document::setChangesAside() {
    if (!hasUnsavedChanges())
        return;
    // No step leads back to files that have replaced those of the stack, so the changes become one step from them.
    if (m_undoStack.cleanIndex() < 0) {
        const QString description = changes().join("; ");
        SnapshotPtr changed = std::exchange(m_snapshot, m_onDisk);
        m_undoStack.clear();
        change(std::move(changed), description);
    }
    m_indexAside = m_undoStack.index();
    m_undoStack.setIndex(m_undoStack.cleanIndex());
}

void Document::redo() {
    m_undoStack.setIndex(std::max(m_indexAside, m_undoStack.index() + 1));
}

void Document::followReplacement(const Result<SnapshotPtr>& files, Replacement replacement) {
    if (!files) {
        m_whyGone = tr("An export has replaced the files of %1. %2").arg(title(), files.error().message());
        checkFiles();
        return;
    }
    m_onDisk = *files;
    m_indexAside = 0;
    {
        // On the way, the stack is not clean where the files are.
        const QSignalBlocker quiet(m_undoStack);
        if (replacement == Replacement::WhatIsShown)
            m_snapshot = m_onDisk;
        else if (replacement == Replacement::ConversionOfIt || !hasUnsavedChanges())
            change(m_onDisk, tr("the export over %1").arg(original()->label()));
        if (m_snapshot == m_onDisk)
            m_undoStack.setClean();
        else
            m_undoStack.resetClean();
    }
    // The list of steps has to hear of it too.
    Q_EMIT m_undoStack.indexChanged(m_undoStack.index());
}

void Document::reset(SnapshotPtr snapshot) {
    m_snapshot = m_onDisk = std::move(snapshot);
    m_whyStale.clear();
    m_whyGone.clear();
    m_indexAside = 0;
    m_undoStack.clear();
    // An empty stack does not signal.
    followSnapshot();
}

void Document::followSnapshot() {
    if (hasUnsavedChanges()) {
        m_indexAside = 0;
        if (!hasPendingChanges(model()))
            m_snapshot = markedAsPending(*m_snapshot);
    }
    if (const auto& converted = model().converted;
        converted && (!m_firstConverted || m_firstConverted->converted->source != converted->source))
        m_firstConverted = m_snapshot->model;
    m_files.watchFilesOf({m_snapshot->model, original()});
    checkFiles();
    updateComparison();
    Q_EMIT changed();
}

void Document::updateComparison() {
    m_comparison.setSides(side(), m_reference.side());
}

void Document::checkFiles() {
    m_check.start(
        [model = m_snapshot->model, onDisk = original()] {
            model->verifyUnchanged();
            verifyFilesOf(*onDisk);
        },
        [this](const Result<void>& result) {
            const QString reason = result ? m_whyGone : result.error().message();
            if (std::exchange(m_whyStale, reason) == reason)
                return;
            updateComparison();
            Q_EMIT changed();
        });
}

} // namespace ws
