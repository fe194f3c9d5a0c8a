#include "core/audit/audit.h"

#include "core/audit/rules.h"

namespace ws {
namespace {

using Kind = Standing::Kind;

Preservation statusOf(const Tensor& tensor, const Identity& identity, const Standing* standing) {
    if (!tensor.whyMissing.isEmpty())
        return Preservation::Missing;
    const Kind kind = standing ? standing->kind : Kind::Exempt;
    const bool isQuantized = isStoredQuantized(tensor, identity);
    // A quantized reference does not vouch for a quantized tower.
    if ((kind == Kind::Identical || kind == Kind::Rounded) && !(isQuantized && isTower(identity.family)))
        return Preservation::Preserved;
    if (kind != Kind::ShapeDiffers && isQuantized)
        return Preservation::Quantized;
    return kind == Kind::Exempt   ? Preservation::Preserved
           : kind >= Kind::Unread ? Preservation::Unchecked
                                  : Preservation::Changed;
}

void count(FamilyAudit& family, const Tensor& tensor, Preservation status, const Standing* standing) {
    ++family.counts[status];
    ++family.schemes[tensor.storedType()];
    if (tensor.packing) {
        ++family.packed;
        family.scales += tensor.packing->scales.size();
        for (const TensorPtr& part : tensor.packing->parts)
            ++family.types[part->data.type];
    } else {
        ++family.types[tensor.data.type];
    }
    if (standing && standing->kind != Kind::Exempt)
        ++family.standings[standing->kind];
    if (standing && status == Preservation::Quantized)
        family.error.add(standing->error);
}

Preservation overallStatus(const FamilyAudit& family) {
    const auto has = [&](Preservation status) { return family.counts.contains(status); };
    if (has(Preservation::Missing))
        return Preservation::Missing;
    // Methods such as AWQ rescale a quantized layer's neighbours, but nothing excuses a changed tower.
    if (has(Preservation::Changed) && (isTower(family.family) || !has(Preservation::Quantized)))
        return Preservation::Changed;
    if (has(Preservation::Quantized))
        return Preservation::Quantized;
    return has(Preservation::Unchecked) ? Preservation::Unchecked : Preservation::Preserved;
}

std::vector<FamilyAudit> auditFamilies(Audit& audit, const std::set<Family>& incomplete) {
    const Checkpoint& checkpoint = *audit.checkpoint;
    const ReferenceCheck* check = audit.evidence.referenceCheck.get();
    std::map<Family, FamilyAudit> families;
    for (size_t position = 0; position < checkpoint.identities.size(); ++position) {
        const Standing* standing = check ? &check->standings[position] : nullptr;
        const Identity& identity = checkpoint.identities[position];
        audit.statuses.push_back(statusOf(checkpoint.tensor(position), identity, standing));
        count(families[identity.family], checkpoint.tensor(position), audit.statuses.back(), standing);
    }
    if (check) {
        for (const ReferenceCheck::Lost& lost : check->lost) {
            if (lost.isCertain)
                ++families[lost.family].counts[Preservation::Missing];
        }
    } else {
        for (const Checkpoint::Absent& absent : checkpoint.absent)
            ++families[absent.identity.family].counts[Preservation::Missing];
    }
    for (const Family family : incomplete)
        families[family].counts.try_emplace(Preservation::Missing);

    std::vector<FamilyAudit> ordered;
    for (auto& [family, entry] : families) {
        entry.family = family;
        entry.status = overallStatus(entry);
        entry.verdict = entry.status == Preservation::Missing && !check ? Verdict::Fail : Verdict::Pass;
        for (const Finding& finding : audit.findings) {
            if (finding.family == family)
                entry.verdict = std::max(entry.verdict, static_cast<Verdict>(finding.severity));
        }
        ordered.push_back(std::move(entry));
    }
    std::ranges::stable_partition(ordered, isTower, &FamilyAudit::family);
    return ordered;
}

} // namespace

Audit judge(const CheckpointPtr& checkpoint, const std::set<Family>& allowedQuantized, const Evidence& evidence) {
    Findings findings;
    rules::checkFiles(*checkpoint, findings);
    const std::set<Family> incomplete = rules::checkPresence(*checkpoint, findings);
    rules::checkPrecision(*checkpoint, allowedQuantized, findings);
    if (evidence.referenceCheck)
        reportStandings(*checkpoint, *evidence.referenceCheck, findings);
    rules::checkQuantConfig(*checkpoint, findings);
    rules::checkGguf(*checkpoint, findings);
    rules::checkVocabulary(*checkpoint, findings);
    for (const Finding& finding : evidence.scan ? *evidence.scan : std::vector<Finding>())
        findings.say(finding.severity, finding.rule, finding.message, finding.family) = finding;

    Audit audit{.checkpoint = checkpoint, .evidence = evidence, .findings = findings.take()};
    audit.families = auditFamilies(audit, incomplete);
    return audit;
}

Verdict Audit::verdict() const {
    return findings.empty() ? Verdict::Pass : static_cast<Verdict>(findings.front().severity);
}

std::vector<std::string_view> Audit::namesIn(const Finding& finding) const {
    std::vector<std::string_view> names;
    names.reserve(finding.tensorCount());
    for (const size_t position : finding.tensors)
        names.emplace_back(checkpoint->tensor(position).name);
    names.insert(names.end(), finding.absent.begin(), finding.absent.end());
    return names;
}

} // namespace ws
