#pragma once

#include "ui/document/comparison.h"
#include "ui/document/file_watch.h"

#include <QPointer>

namespace ws {

class Document;

/// What a document is compared or paired with, kept up to date: another document as it changes, or files as they are
/// rewritten.
class Reference : public QObject {
    Q_OBJECT

public:
    Reference();

    /// When `other` is closed its files stay the reference, without its changes.
    void follow(Document& other);

    /// A model that is not open beside the others, or null for no reference.
    void keep(const ModelPtr& model);

    /// The choice of its mmproj file, which lasts until another model is chosen.
    Reference& projector();

    ComparedSide side() const { return m_projector ? m_side.withProjector(m_projector->side()) : m_side; }
    bool follows(const Document& other) const;
    bool followsAny() const { return !m_followed.isNull(); }

Q_SIGNALS:
    void changed();

private:
    void setSide(const ComparedSide& side);
    void letGo();
    void reopenIfChanged();

    ComparedSide m_side;
    ComparedSide m_announced;
    std::unique_ptr<Reference> m_projector;
    QPointer<QObject> m_followed;
    FileWatch m_files{std::chrono::milliseconds(200)};
    LatestRequest m_reopening;
};

} // namespace ws
