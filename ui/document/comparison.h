#pragma once

#include "ui/document/checkpoint_loader.h"
#include "ui/document/measuring.h"

namespace ws {

/// One side of a comparison.
struct ComparedSide {
    ModelPtr shown;     ///< with its pending changes
    ModelPtr onDisk;    ///< as its files have it
    QString whyStale;   ///< set when another program has changed those since
    ModelPtr projector; ///< the same two of its mmproj file, if the user has chosen one
    ModelPtr projectorOnDisk;

    /// With the model of `chosen`, if there is one, as its mmproj file.
    ComparedSide withProjector(const ComparedSide& chosen) const;

    bool hasChanges() const { return shown != onDisk || projector != projectorOnDisk; }
    bool operator==(const ComparedSide&) const = default;
};

/// A document against its reference, each with its mmproj file.
class Comparison : public Measuring {
    Q_OBJECT

public:
    Comparison();

    /// Without a chosen reference, a model with pending changes is compared with its own files.
    void setSides(const ComparedSide& subject, const ComparedSide& chosen);

    /// Leaves out the pending changes of both sides.
    void setAsOnDisk(bool isAsOnDisk);
    bool isAsOnDisk() const { return m_isAsOnDisk; }
    bool eitherHasChanges() const { return m_subject.hasChanges() || m_chosen.hasChanges(); }

    /// The two models that are compared, without their mmproj files. chosen() is null where reference() is the model's
    /// own files.
    const ModelPtr& model() const { return isSubjectOnDisk() ? m_subject.onDisk : m_subject.shown; }
    const ModelPtr& chosen() const { return m_isAsOnDisk ? m_chosen.onDisk : m_chosen.shown; }
    ModelPtr reference() const;

    /// model() with its mmproj file.
    const CheckpointLoader& subject() const { return m_ourLoader; }

    /// The same for the audit, which can be of the files on disk without a reference too.
    const CheckpointLoader& audited() const { return m_isAsOnDisk && !chosen() ? m_theirLoader : m_ourLoader; }

    /// These say which side has its pending changes, which leaves them out, and name the mmproj files.
    QString modelLabel() const;
    QString referenceLabel() const;

    /// Why a side is no longer what its files hold, or nothing.
    QString whyStale() const { return m_subject.whyStale.isEmpty() ? m_chosen.whyStale : m_subject.whyStale; }

    /// Why the sides cannot be had, or nothing.
    QString whyUnloaded() const;
    QString failure() const override;

Q_SIGNALS:
    /// The checkpoint of a side has come or gone.
    void loaded();

private:
    bool isSubjectOnDisk() const { return m_isAsOnDisk && chosen(); }
    void restart();
    void loadSides();

    ComparedSide m_subject;
    ComparedSide m_chosen;
    bool m_isAsOnDisk = false;
    CheckpointLoader m_ourLoader;
    CheckpointLoader m_theirLoader;
};

} // namespace ws
