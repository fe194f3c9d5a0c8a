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
    if ((kind == Kind::Identical || kind == Kind::Rounded) && !(isQuantized && isToBePreserved(identity)))
        return Preservation::Preserved;
    if (kind != Kind::ShapeDiffers && isQuantized)
        return Preservation::Quantized;
    return kind == Kind::Exempt   ? Preservation::Preserved
           : kind >= Kind::Unread ? Preservation::Unchecked
                                  : Preservation::Changed;
}

/// What the rules have found about single tensors.
std::vector<Preservation> statusesByFindings(const Audit& audit) {
    const std::map<std::string_view, Preservation> byRule{{"unplaced", Preservation::Unchecked},
                                                          {"unknown_names", Preservation::Unchecked},
                                                          {"misplaced", Preservation::Misplaced},
                                                          {"shape", Preservation::Malformed}};
    std::vector<Preservation> statuses(audit.checkpoint->identities.size(), Preservation::Preserved);
    for (const Finding& finding : audit.findings) {
        const auto status = byRule.find(finding.rule);
        for (const size_t position : status == byRule.end() ? std::span<const size_t>() : finding.tensors)
            statuses[position] = std::max(statuses[position], status->second);
    }
    return statuses;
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
    for (const Preservation grave : {Preservation::Missing, Preservation::Malformed, Preservation::Misplaced}) {
        if (has(grave))
            return grave;
    }
    // Methods such as AWQ rescale a quantized layer's neighbours, but nothing excuses a changed tower.
    if (has(Preservation::Changed) && (isTower(family.family) || !has(Preservation::Quantized)))
        return Preservation::Changed;
    if (has(Preservation::Quantized))
        return Preservation::Quantized;
    return has(Preservation::Unchecked) ? Preservation::Unchecked : Preservation::Preserved;
}

std::vector<FamilyAudit> auditFamilies(Audit& audit) {
    const Checkpoint& checkpoint = *audit.checkpoint;
    const ReferenceCheck* check = audit.evidence.referenceCheck.get();
    std::map<Family, FamilyAudit> families;
    audit.statuses = statusesByFindings(audit);
    for (size_t position = 0; position < checkpoint.identities.size(); ++position) {
        const Standing* standing = check ? &check->standings[position] : nullptr;
        const Identity& identity = checkpoint.identities[position];
        Preservation& status = audit.statuses[position];
        const Preservation byValues = statusOf(checkpoint.tensor(position), identity, standing);
        // A shape that is not the reference's has always been called changed.
        const bool isOtherShape = standing && standing->kind == Kind::ShapeDiffers && status == Preservation::Malformed;
        status = isOtherShape ? byValues : std::max(status, byValues);
        count(families[identity.family], checkpoint.tensor(position), status, standing);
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
    for (const Finding& finding : audit.findings) {
        if (!finding.isOf("missing") || !finding.family)
            continue;
        uint64_t& missing = families[*finding.family].counts[Preservation::Missing];
        missing = std::max<uint64_t>(missing, finding.absent.size());
    }

    std::vector<FamilyAudit> ordered;
    for (auto& [family, entry] : families) {
        entry.family = family;
        entry.status = overallStatus(entry);
        const auto isAbsent = [&](const Checkpoint::Absent& each) { return each.identity.family == entry.family; };
        entry.verdict = std::ranges::any_of(checkpoint.absent, isAbsent) ? Verdict::Fail : Verdict::Pass;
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
    const ReferenceCheck* reference = evidence.referenceCheck.get();
    rules::checkPresence(*checkpoint, reference, findings);
    rules::checkNames(*checkpoint, reference, findings);
    rules::checkPrecision(*checkpoint, allowedQuantized, reference, findings);
    // One wrong setting would make every shape look wrong.
    const bool areSettingsSound = rules::checkSettings(*checkpoint, reference, findings);
    const bool doPartsFit = !areSettingsSound || rules::checkParts(*checkpoint, reference, findings);
    const bool isOutlined = rules::checkOutline(*checkpoint, areSettingsSound, findings);
    rules::checkShapes(*checkpoint, areSettingsSound && doPartsFit, findings);
    rules::checkLayers(*checkpoint, isOutlined, findings);
    if (reference)
        reportStandings(*checkpoint, *reference, findings);
    rules::checkQuantConfig(*checkpoint, findings);
    rules::checkGguf(*checkpoint, findings);
    rules::checkVocabulary(*checkpoint, findings);
    for (const Finding& finding : evidence.scan ? *evidence.scan : std::vector<Finding>())
        findings.say(finding.severity, finding.rule, finding.message, finding.family) = finding;

    Audit audit{.checkpoint = checkpoint, .evidence = evidence, .findings = findings.take(), .isOutlined = isOutlined};
    audit.families = auditFamilies(audit);
    return audit;
}

Verdict Audit::verdict() const {
    return findings.empty() ? Verdict::Pass : static_cast<Verdict>(findings.front().severity);
}

bool Audit::blamesOnlyTheConfig(const Finding& finding) const {
    return finding.isOf("targeted_but_not_quantized") &&
           std::ranges::any_of(findings, [](const Finding& each) { return each.isOf("not_compressed"); });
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
