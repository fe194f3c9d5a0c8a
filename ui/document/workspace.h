#pragma once

#include "ui/document/document.h"

namespace ws {

/// The open documents, and which of them is shown.
class Workspace : public QObject {
    Q_OBJECT

public:
    using QObject::QObject;

    const std::vector<Document*>& documents() const { return m_documents; }
    Document* current() const { return m_current; }
    Document* find(quint64 id) const;
    void setCurrent(Document* document);

    /// Opens each path in turn, and shows the first.
    QCoro::Task<> open(QStringList paths);

    /// Writes the samples that are not there yet, and opens them all.
    QCoro::Task<> openSamples();

    QCoro::Task<> reload(QPointer<Document> document);
    void close(Document* document);

    /// Reads a model and makes it the document's reference, without opening it beside the others.
    QCoro::Task<> chooseReference(QPointer<Document> document, QString path);

Q_SIGNALS:
    /// A document came, went or changed, or another one is current.
    void changed();
    void failed(const QString& title, const QString& message);

private:
    Document* adopt(const SnapshotPtr& snapshot);

    std::vector<Document*> m_documents;
    Document* m_current = nullptr;
};

} // namespace ws
