#include "ui/document/comparison.h"

#include "core/analysis/pending.h"
#include "core/audit/joined_projector.h"

namespace ws {
namespace {

QString labelOfSide(const ComparedSide& side, bool isOnDisk, const CheckpointPtr& checkpoint) {
    const Model& model = isOnDisk ? *side.onDisk : *side.shown;
    const bool leavesChangesOut = isOnDisk && side.hasChanges();
    const QString own = leavesChangesOut ? model.label() : labelWithChanges(model);
    const QString label = checkpoint ? labelWithProjector(own, *checkpoint) : own;
    return leavesChangesOut ? msg("%1 as on disk", label) : label;
}

void loadSide(CheckpointLoader& loader, const ComparedSide& side, bool isOnDisk) {
    loader.load(isOnDisk ? side.onDisk : side.shown, isOnDisk ? side.projectorOnDisk : side.projector);
}

} // namespace

ComparedSide ComparedSide::withProjector(const ComparedSide& chosen) const {
    if (!chosen.shown)
        return *this;
    return {shown, onDisk, whyStale.isEmpty() ? chosen.whyStale : whyStale, chosen.shown, chosen.onDisk};
}

Comparison::Comparison() : Measuring(std::make_shared<KnownResults>()) {
    for (const CheckpointLoader* loader : {&m_ourLoader, &m_theirLoader}) {
        connect(loader, &CheckpointLoader::changed, this, [this] {
            loadSides();
            if (!whyUnloaded().isEmpty())
                Q_EMIT restarted();
        });
    }
}

void Comparison::setSides(const ComparedSide& subject, const ComparedSide& chosen) {
    if (subject == m_subject && chosen == m_chosen)
        return;
    m_subject = subject;
    m_chosen = chosen;
    m_isAsOnDisk = m_isAsOnDisk && eitherHasChanges();
    restart();
}

void Comparison::setAsOnDisk(bool isAsOnDisk) {
    const bool applies = isAsOnDisk && eitherHasChanges();
    if (std::exchange(m_isAsOnDisk, applies) != applies)
        restart();
}

ModelPtr Comparison::reference() const {
    return chosen() || !m_subject.hasChanges() ? chosen() : m_subject.onDisk;
}

QString Comparison::modelLabel() const {
    return labelOfSide(m_subject, isSubjectOnDisk(), ours());
}

QString Comparison::referenceLabel() const {
    return chosen() ? labelOfSide(m_chosen, m_isAsOnDisk, theirs()) : tr("the file on disk");
}

QString Comparison::whyUnloaded() const {
    for (const QString& reason : {whyStale(), m_ourLoader.failure()}) {
        if (!reason.isEmpty())
            return reason;
    }
    return m_theirLoader.failure();
}

QString Comparison::failure() const {
    return whyUnloaded().isEmpty() ? Measuring::failure() : whyUnloaded();
}

void Comparison::restart() {
    rest();
    {
        // Listeners hear once, when all is in place.
        const QSignalBlocker quiet(this);
        loadSides();
    }
    Q_EMIT restarted();
}

void Comparison::loadSides() {
    // A result would be about files that are no more.
    const bool isCurrent = whyStale().isEmpty();
    loadSide(m_ourLoader, isCurrent ? m_subject : ComparedSide(), isSubjectOnDisk());
    const CheckpointPtr& subject = m_ourLoader.checkpoint();
    if (chosen())
        loadSide(m_theirLoader, isCurrent ? m_chosen : ComparedSide(), m_isAsOnDisk);
    else if (subject && reference() && !takesProjector(*reference()))
        m_theirLoader.load(reference());
    else if (subject && reference())
        // With the very mmproj file that was found, none of it has to be read.
        m_theirLoader.load(reference(), m_subject.projector ? m_subject.projectorOnDisk : subject->projector);
    else
        m_theirLoader.load(nullptr);
    setCheckpoints(subject, m_theirLoader.checkpoint());
    Q_EMIT loaded();
}

} // namespace ws
