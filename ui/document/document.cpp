#include "ui/document/document.h"

namespace ws {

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
    : QObject(parent), m_snapshot(std::move(snapshot)), m_original(m_snapshot->model) {
    static quint64 lastId = 0;
    m_id = ++lastId;
    m_audit.setSnapshot(m_snapshot);
    m_comparison.setModel(m_original, m_original);
    connect(&m_undoStack, &QUndoStack::indexChanged, this, &Document::followSnapshot);
    connect(&m_undoStack, &QUndoStack::cleanChanged, this, &Document::changed);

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

void Document::compareWith(const Document& other) {
    const QString label = other.model().label();
    m_comparison.choose(other.snapshot()->model,
                        other.m_comparison.hasChanges() ? tr("%1, with its changes").arg(label) : label);
}

QStringList Document::changes() const {
    QStringList texts;
    for (int index = 0; index < m_undoStack.index(); ++index)
        texts << m_undoStack.text(index);
    return texts;
}

void Document::change(SnapshotPtr next, const QString& description, const QStringList& notices) {
    m_undoStack.push(new Swap(m_snapshot, std::move(next), description));
    if (!notices.isEmpty())
        Q_EMIT changeNoticed(notices);
}

bool Document::isStillOnDisk() const {
    return !model().inputs.empty() && model().inputs.front()->isAt(model().inputs.front()->path());
}

void Document::noteExport(const SnapshotPtr& whole) {
    const bool wasOverwritten = std::exchange(m_isOverwritten, !isStillOnDisk());
    if (whole == m_snapshot)
        m_undoStack.setClean();
    else if (m_isOverwritten && !wasOverwritten)
        m_undoStack.resetClean();
}

void Document::reset(SnapshotPtr snapshot) {
    m_snapshot = std::move(snapshot);
    m_original = m_snapshot->model;
    m_whyStale.clear();
    m_isOverwritten = false;
    m_undoStack.clear();
    // An empty stack does not signal.
    followSnapshot();
}

void Document::followSnapshot() {
    m_files.watchFilesOf({m_snapshot->model});
    checkFiles();
    m_audit.setSnapshot(m_snapshot);
    m_comparison.setModel(m_snapshot->model, m_original);
    Q_EMIT changed();
}

void Document::checkFiles() {
    m_check.start([model = m_snapshot->model] { model->verifyUnchanged(); },
                  [this](const Result<void>& result) {
                      const QString reason = result ? QString() : result.error().message();
                      if (std::exchange(m_whyStale, reason) != reason)
                          Q_EMIT changed();
                  });
}

} // namespace ws
