#include "ui/document/workspace.h"

#include "core/audit/joined_projector.h"
#include "core/export/operation_log.h"
#include "core/formats/adapter/folding.h"
#include "core/formats/open.h"
#include "core/net/remote_folder.h"
#include "core/samples/samples.h"
#include "ui/document/settings.h"

#include <QFileInfo>
#include <QPointer>

namespace ws {
namespace {

QStringList writeSamples() {
    QStringList paths;
    for (const Sample& sample : planSamples(dataFolder() + "/samples")) {
        if (sample.plan.questions.empty())
            runExport(sample.plan, {});
        paths << sample.plan.path;
    }
    return paths;
}

SnapshotPtr readSnapshot(const QString& path) {
    // A folder's config and index can be audited without its weights.
    const Unreadable unreadable = QFileInfo::exists(path + "/config.json") ? Unreadable::List : Unreadable::Refuse;
    return Snapshot::of(std::make_shared<Model>(openModel(path, unreadable)));
}

/// What an export has put on the disk.
struct Aftermath {
    std::map<quint64, Result<SnapshotPtr>> replacements; ///< by document
    Result<SnapshotPtr> result;                          ///< null if it gets no entry
};

Aftermath readAftermath(const std::map<quint64, ModelPtr>& open, const QString& resultPath) {
    Aftermath aftermath;
    for (const auto& entry : open) {
        const Model& model = *entry.second;
        // What another program has replaced counts as changed, and the user decides when to reload that.
        if (!isInPlace(model) && attempt([&] { model.verifyUnchanged(); }))
            aftermath.replacements.emplace(entry.first, attempt([&] { return readSnapshot(model.openedAs); }));
    }
    if (!resultPath.isEmpty())
        aftermath.result = attempt([&] { return readSnapshot(resultPath); });
    return aftermath;
}

} // namespace

QFuture<Result<SnapshotPtr>> Workspace::read(const QString& path) {
    auto fetch = std::make_shared<const Fetch>(Fetch{net::withoutSecrets(path), {.stop = m_stopFetches.get_token()}});
    if (isAddress(path)) {
        m_fetches.push_back(fetch);
        Q_EMIT fetchStarted();
    }
    // The future may keep its function, and the fetch has to end with the work.
    return inBackground([path, held = std::make_shared<decltype(fetch)>(std::move(fetch))] {
        const auto running = std::move(*held);
        const JobScope scope(running->job);
        return readSnapshot(path);
    });
}

std::shared_ptr<const Workspace::Fetch> Workspace::newestFetch() {
    std::erase_if(m_fetches, [](const std::weak_ptr<const Fetch>& fetch) { return fetch.expired(); });
    return m_fetches.empty() ? nullptr : m_fetches.back().lock();
}

void Workspace::cancelFetches() {
    std::exchange(m_stopFetches, {}).request_stop();
}

Document* Workspace::find(quint64 id) const {
    const auto found = std::ranges::find(m_documents, id, &Document::id);
    return found == m_documents.end() ? nullptr : *found;
}

void Workspace::setCurrent(Document* document) {
    if (std::exchange(m_current, document) != document)
        Q_EMIT changed();
}

Document* Workspace::entryOf(const Model& model) const {
    Document* found = nullptr;
    for (Document* document : m_documents) {
        const bool showsThem = document->original()->files() == model.files() && document->whyStale().isEmpty();
        if (showsThem && (!found || found->hasUnsavedChanges()) && isInPlace(*document->original()))
            found = document;
    }
    return found;
}

Document* Workspace::addEntry(const SnapshotPtr& snapshot) {
    auto* document = new Document(snapshot, this);
    connect(document, &Document::changed, this, &Workspace::changed);
    m_documents.push_back(document);
    Q_EMIT changed();
    return document;
}

QCoro::Task<> Workspace::open(QStringList paths) {
    const QPointer self(this);
    QStringList errors;
    bool hasShownOne = false;
    for (const QString& path : std::as_const(paths)) {
        const auto reading = read(path);
        const Result<SnapshotPtr> snapshot = co_await reading;
        if (!self)
            co_return;
        if (!snapshot) {
            if (paths.size() == 1 && !snapshot.error().candidates().isEmpty())
                Q_EMIT choiceNeeded(snapshot.error().candidates());
            else if (snapshot.error().kind() != Error::Kind::Cancelled)
                errors << snapshot.error().message();
            continue;
        }
        Document* document = entryOf(*(*snapshot)->model);
        if (!document)
            document = addEntry(*snapshot);
        if (!std::exchange(hasShownOne, true)) {
            settings::addRecentPath(document->model().path);
            setCurrent(document);
        }
    }
    if (!errors.isEmpty())
        Q_EMIT failed(paths.size() == 1 ? tr("Cannot open %1").arg(fileNameOf(net::withoutSecrets(paths.front())))
                                        : tr("Cannot open every file"),
                      errors.join("\n\n"));
}

QCoro::Task<> Workspace::openSamples() {
    const QPointer self(this);
    const auto writing = inBackground(&writeSamples);
    const Result<QStringList> paths = co_await writing;
    if (!self)
        co_return;
    if (!paths) {
        Q_EMIT failed(tr("Cannot write the samples"), paths.error().message());
        co_return;
    }
    auto opening = open(*paths);
    co_await opening;
}

QCoro::Task<> Workspace::followExport(Export written) {
    const QPointer self(this);
    std::map<quint64, ModelPtr> open;
    for (const Document* document : m_documents)
        open[document->id()] = document->original();
    const auto reading =
        inBackground([open, path = written.isWhole ? written.path : QString()] { return readAftermath(open, path); });
    const Result<Aftermath> aftermath = co_await reading;
    if (!self)
        co_return;
    const Result<SnapshotPtr> result = aftermath ? aftermath->result : std::unexpected(aftermath.error());

    // A change that was made during the export is in no file, and keeps those under it pending.
    Document* exported =
        written.source && written.source->snapshot() == written.carried ? written.source.data() : nullptr;
    const auto replacements = aftermath ? aftermath->replacements : Aftermath().replacements;
    for (const auto& [id, files] : replacements) {
        Document* document = find(id);
        if (!document || document->original() != open[id])
            continue;
        using enum Document::Replacement;
        const auto ownResult = written.changesTypes ? ConversionOfIt : WhatIsShown;
        document->followReplacement(files, document == exported ? ownResult : AnotherModel);
    }
    if (result && exported)
        exported->setChangesAside();
    if (!result) {
        Q_EMIT failed(tr("Cannot open %1").arg(fileNameOf(written.path)), result.error().message());
    } else if (*result) {
        Document* entry = entryOf(*(*result)->model);
        settings::addRecentPath((*result)->model->path);
        setCurrent(entry && !entry->hasUnsavedChanges() ? entry : addEntry(*result));
    }
}

QCoro::Task<> Workspace::reload(QPointer<Document> document) {
    const auto reading = read(document->model().openedAs);
    const Result<SnapshotPtr> snapshot = co_await reading;
    if (document && snapshot)
        document->reset(*snapshot);
    else if (document && snapshot.error().kind() != Error::Kind::Cancelled)
        Q_EMIT failed(tr("Cannot reload %1").arg(document->title()), snapshot.error().message());
}

QCoro::Task<> Workspace::chooseReference(QPointer<Document> document, QString path) {
    const auto reading =
        inBackground([path] { return foldedIfAdapter(std::make_shared<const Model>(openModel(path))); });
    const Result<ModelPtr> model = co_await reading;
    if (document && model)
        document->reference().keep(*model);
    else if (document)
        Q_EMIT failed(tr("Cannot open %1").arg(fileNameOf(path)), model.error().message());
}

QCoro::Task<> Workspace::chooseProjector(QPointer<Document> document, Document::Side side, QString path) {
    const auto ownerNow = [&] {
        return side == Document::Side::Model ? document->original() : document->reference().side().onDisk;
    };
    const ModelPtr owner = ownerNow();
    if (!owner)
        co_return;
    const auto reading = inBackground([path, owner] {
        auto projector = std::make_shared<const Model>(openModel(path));
        verifyProjectorFor(*owner, *projector);
        return projector;
    });
    const Result<ModelPtr> projector = co_await reading;
    if (!document || ownerNow() != owner)
        co_return;
    if (projector)
        document->projector(side).keep(*projector);
    else
        Q_EMIT failed(tr("Cannot pair with %1").arg(fileNameOf(path)), projector.error().message());
}

void Workspace::close(Document* document) {
    const auto position = std::ranges::find(m_documents, document);
    if (position == m_documents.end())
        return;
    const auto next = m_documents.erase(position);
    if (m_current == document)
        m_current = next != m_documents.end() ? *next : m_documents.empty() ? nullptr : m_documents.back();
    Q_EMIT changed();
    delete document;
}

} // namespace ws
