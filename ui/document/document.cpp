#include "ui/document/document.h"

#include "core/analysis/file_label.h"
#include "core/edit/voice.h"

namespace ws {

namespace {

QString mainTypeOf(const Model& model, const Inventory& inventory) {
    const gguf::FileType* label = model.format == Format::Gguf ? gguf::fileTypeOf(model) : nullptr;
    if (const auto weights = LabelledWeights::of(model, inventory.identities);
        label && weights.commonest() && weights.fit(*label))
        return displayText(label->name);
    const auto main =
        std::ranges::max_element(inventory.types, {}, [](const auto& entry) { return entry.second.parameters; });
    return main == inventory.types.end() ? QString() : displayText(main->first->name);
}

} // namespace

SnapshotPtr Snapshot::of(ModelPtr model, const QString& suggestedName) {
    constexpr size_t largestSmallPack = 16;
    auto snapshot = std::make_shared<Snapshot>();
    snapshot->inventory = takeInventory(*model);
    snapshot->mainType = mainTypeOf(*model, snapshot->inventory);
    snapshot->isDelta = ws::isDelta(*model);
    const bool isSmall = !model->tensors.empty() && model->tensors.size() <= largestSmallPack;
    snapshot->isVoice =
        snapshot->isDelta || (isSmall && voiceKindOf(*model, snapshot->inventory.identities) != VoiceKind::WholeModel);
    snapshot->suggestedName = suggestedName.isEmpty() ? model->name : suggestedName;
    snapshot->model = std::move(model);
    return snapshot;
}

QString Snapshot::caption() const {
    QStringList words{formatTitle(model->format)};
    if (isVoice)
        words = {isDelta                                 ? msg("delta")
                 : model->tensors.size() > 1             ? msg("pack")
                 : inventory.identities.front().isHead() ? msg("head")
                                                         : msg("tensor")};
    if (!mainType.isEmpty())
        words << mainType;
    words << (model->tensors.empty() ? msg("no tensors") : formatBytes(inventory.total.bytes));
    if (isAddress(model->path))
        words.prepend(msg("remote"));
    return words.join(" · ");
}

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

    // A file that is being rewritten reports many changes.
    m_settleTimer.setSingleShot(true);
    m_settleTimer.setInterval(200);
    connect(&m_watcher, &QFileSystemWatcher::fileChanged, &m_settleTimer, qOverload<>(&QTimer::start));
    connect(&m_settleTimer, &QTimer::timeout, this, &Document::checkFiles);
    watchFiles();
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
    watchFiles();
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

void Document::watchFiles() {
    if (const QStringList watched = m_watcher.files(); !watched.isEmpty())
        m_watcher.removePaths(watched);
    QStringList paths;
    for (const FilePtr& file : model().inputs) {
        if (!file->isRemote())
            paths << file->path();
    }
    if (!paths.isEmpty())
        m_watcher.addPaths(paths);
}

} // namespace ws
