#pragma once

#include "ui/document/comparison.h"
#include "ui/document/file_watch.h"

#include <QPointer>

namespace ws {

class Document;

/// What a document is compared with, kept up to date: another document as it changes, or files as they are rewritten.
class Reference : public QObject {
    Q_OBJECT

public:
    Reference();

    /// When `other` is closed its files stay the reference, without its changes.
    void follow(Document& other);

    /// A model that is not open beside the others, or null for no reference.
    void keep(const ModelPtr& model);

    const ComparedSide& side() const { return m_side; }
    bool follows(const Document& other) const;

Q_SIGNALS:
    void changed();

private:
    void setSide(const ComparedSide& side);
    void letGo();
    void reopenIfChanged();

    ComparedSide m_side;
    QPointer<QObject> m_followed;
    FileWatch m_files{std::chrono::milliseconds(200)};
    LatestRequest m_reopening;
};

} // namespace ws
