#include "core/repair/repair.h"

#include "core/repair/restore.h"
#include "core/repair/source_checks.h"

namespace ws {
namespace {

using Kind = Remedy::Kind;
using PairFilter = std::function<bool(const Checkpoint&, const TensorPair&)>;

Audit auditOf(const Model& model, const RepairAims& aims, const Job& job, const PairFilter& isRead) {
    const CheckpointPtr checkpoint = loadCheckpoint(std::make_shared<Model>(model), aims.projector);
    Evidence evidence;
    if (aims.reference)
        evidence.referenceCheck = std::make_shared<ReferenceCheck>(
            checkAgainst(*checkpoint, aims.reference, job,
                         [&](const TensorPair& pair) { return isRead && isRead(*checkpoint, pair); }));
    return judge(checkpoint, aims.allowedQuantized, evidence);
}

/// Such a setting is wrong whatever is restored, and until it is mended a reference looks like another model.
bool isBorneOutByTensors(const Audit& audit, const Remedy& remedy) {
    return remedy.kind == Kind::Settings && std::ranges::any_of(audit.findings, [&](const Finding& finding) {
               return finding.isOf("settings") && !finding.mends.empty() &&
                      finding.mends.front().key == remedy.mends.front().key;
           });
}

class Repairer {
public:
    Repairer(Draft& draft, const RepairAims& aims, const Job& job) : m_draft(draft), m_aims(aims), m_job(job) {}

    void run() {
        // What the index still lists is better restored than struck from it, so only shards are taken in first.
        applyWhile([](const Audit& audit, const Remedy& remedy) {
            return remedy.kind == Kind::Move || isBorneOutByTensors(audit, remedy) ||
                   (remedy.kind == Kind::Files && !audit.checkpoint->omittedShards.empty());
        });
        if (m_aims.reference)
            restoreFamilies();
        applyWhile([](const Audit&, const Remedy& remedy) { return remedy.kind != Kind::Restore; });
    }

private:
    bool isWanted(const Remedy& remedy) const {
        const bool isChosen = m_aims.families.empty() || !remedy.family || m_aims.families.contains(*remedy.family);
        return isChosen && std::ranges::none_of(m_applied, [&](const Remedy& done) { return done.isSameAs(remedy); });
    }

    void apply(const Audit& audit, const Remedy& remedy) {
        applyRemedy(m_draft, audit, remedy);
        m_applied.push_back(remedy);
    }

    void applyWhile(const std::function<bool(const Audit&, const Remedy&)>& isDue) {
        for (bool isChanging = true; isChanging;) {
            const Audit audit = auditOf(m_draft.model, m_aims, m_job, {});
            const std::vector<Remedy> remedies = remediesOf(audit);
            const auto next = std::ranges::find_if(
                remedies, [&](const Remedy& each) { return isDue(audit, each) && isWanted(each); });
            isChanging = next != remedies.end();
            if (isChanging)
                apply(audit, *next);
        }
    }

    /// The families that the findings or the user name.
    std::vector<Remedy> restorationsIn(const Audit& audit) const {
        std::vector<Remedy> remedies = remediesOf(audit);
        for (const Family family : m_aims.families | std::views::filter(isRestorable))
            remedies.push_back(restorationOf(audit, family));
        std::erase_if(remedies, [&](const Remedy& each) {
            return each.kind != Kind::Restore || !each.whyNot.isEmpty() || !isWanted(each);
        });
        return remedies;
    }

    Audit auditWithValues() const {
        if (m_aims.measured)
            return withStandingsOf(*m_aims.measured, auditOf(m_draft.model, m_aims, m_job, {}));
        std::set<Family> compared = m_aims.families;
        const bool isRemote = m_aims.reference->model->isRemote();
        for (const Remedy& remedy :
             isRemote ? restorationsIn(auditOf(m_draft.model, m_aims, m_job, {})) : std::vector<Remedy>())
            compared.erase(remedy.family.value_or(Family::Other));
        return auditOf(m_draft.model, m_aims, m_job, [&](const Checkpoint& checkpoint, const TensorPair& pair) {
            return !isRemote || compared.contains(checkpoint.identities[pair.position].family);
        });
    }

    /// The values are read once. Each restoration moves tensors, so the next needs a new audit, which takes over from
    /// the last what it had measured.
    void restoreFamilies() {
        Audit audit = auditWithValues();
        std::vector<Remedy> due = restorationsIn(audit);
        const bool hasSeveral = due.size() > 1;
        for (; !due.empty(); due = restorationsIn(audit)) {
            askAboutOwnValues(audit, due.front().family.value_or(Family::Other), hasSeveral);
            apply(audit, due.front());
            audit = withStandingsOf(audit, auditOf(m_draft.model, m_aims, m_job, {}));
        }
    }

    /// A changed head is no error. Nor need a part that has changed all over be why a repair is wanted, if there is
    /// other damage.
    void askAboutOwnValues(const Audit& audit, Family family, bool hasOtherDamage) {
        size_t matrices = 0;
        size_t own = 0;
        for (size_t position = 0; position < audit.statuses.size(); ++position) {
            if (audit.checkpoint->identities[position].family != family ||
                audit.checkpoint->tensor(position).data.shape.size() < 2)
                continue;
            ++matrices;
            own += hasOwnValues(audit, position) ? 1U : 0U;
        }
        const bool mayBeTuned =
            family == Family::LmHead || family == Family::Mtp || (hasOtherDamage && own == matrices);
        if (own > 0 && mayBeTuned && !m_aims.families.contains(family))
            m_draft.questions.push_back(
                {Question::Kind::UnknownRule,
                 msg("%1: its values are not the reference’s, and may have been tuned. To keep them, repair the other "
                     "families one by one. Replace them too?",
                     familyTitle(family))});
    }

    Audit withStandingsOf(const Audit& measured, const Audit& unread) const {
        std::unordered_map<uint64_t, const Standing*> known;
        for (size_t position = 0; position < measured.statuses.size(); ++position)
            known[measured.checkpoint->tensor(position).id] = &measured.evidence.referenceCheck->standings[position];
        auto check = std::make_shared<ReferenceCheck>(*unread.evidence.referenceCheck);
        for (size_t position = 0; position < check->standings.size(); ++position) {
            const auto found = known.find(unread.checkpoint->tensor(position).id);
            if (check->standings[position].kind == Standing::Kind::Unread && found != known.end())
                check->standings[position] = *found->second;
        }
        return judge(unread.checkpoint, m_aims.allowedQuantized, {.referenceCheck = check});
    }

    Draft& m_draft;
    const RepairAims& m_aims;
    const Job& m_job;
    std::vector<Remedy> m_applied;
};

} // namespace

void repair(Draft& draft, const RepairAims& aims, const Job& job) {
    Repairer(draft, aims, job).run();
}

Audit auditRepaired(const ModelPtr& model, const RepairAims& aims, const Job& job) {
    const bool isRemote = aims.reference && aims.reference->model->isRemote();
    Audit audit = auditOf(*model, aims, job, [isRemote](const Checkpoint&, const TensorPair&) { return !isRemote; });
    if (!isRemote)
        return audit;
    auto check = std::make_shared<ReferenceCheck>(*audit.evidence.referenceCheck);
    check->isUnderWay = true;
    return judge(audit.checkpoint, aims.allowedQuantized, {.referenceCheck = check});
}

} // namespace ws
