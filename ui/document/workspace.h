#pragma once

#include "ui/document/document.h"

namespace ws {

/// The open documents, and which of them is shown.
class Workspace : public QObject {
    Q_OBJECT

public:
    using QObject::QObject;
    ~Workspace() override { cancelFetches(); }

    /// The reading of a model's headers from a server.
    struct Fetch {
        QString label;
        Job job;
    };

    /// Null if none is under way.
    std::shared_ptr<const Fetch> newestFetch();
    void cancelFetches();

    const std::vector<Document*>& documents() const { return m_documents; }
    Document* current() const { return m_current; }
    Document* find(quint64 id) const;
    void setCurrent(Document* document);

    /// Opens each path in turn, and shows the first.
    QCoro::Task<> open(QStringList paths);

    /// Writes the samples that are not there yet, and opens them all.
    QCoro::Task<> openSamples();

    /// An export that has been written.
    struct Export {
        QString path;
        QPointer<Document> source;
        SnapshotPtr carried;  ///< the source's snapshot, if the result holds all its changes
        bool isWhole = false; ///< the result is the whole model, and gets an entry
        bool changesTypes = false;
    };

    /// Makes every entry show its files as they are now. The result of a whole export becomes the current one.
    QCoro::Task<> followExport(Export written);

    QCoro::Task<> reload(QPointer<Document> document);
    void close(Document* document);

    /// Reads a model and makes it the document's reference, without opening it beside the others.
    QCoro::Task<> chooseReference(QPointer<Document> document, QString path);

    /// The same for the mmproj file of the document or of its reference.
    QCoro::Task<> chooseProjector(QPointer<Document> document, Document::Side side, QString path);

Q_SIGNALS:
    /// A document came, went or changed, or another one is current.
    void changed();
    void failed(const QString& title, const QString& message);
    void fetchStarted();

    /// A folder that was opened holds all these models.
    void choiceNeeded(const QStringList& paths);

private:
    QFuture<Result<SnapshotPtr>> read(const QString& path);

    /// The entry that shows these files, or null. One without pending changes is preferred.
    Document* entryOf(const Model& model) const;
    Document* addEntry(const SnapshotPtr& snapshot);

    std::vector<Document*> m_documents;
    Document* m_current = nullptr;
    std::vector<std::weak_ptr<const Fetch>> m_fetches;
    std::stop_source m_stopFetches;
};

} // namespace ws
