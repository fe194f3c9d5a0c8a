#include "core/analysis/figures.h"
#include "core/audit/audit.h"

#include "core/analysis/pending.h"
#include <ranges>

namespace ws {
namespace {

using Kind = Standing::Kind;

struct Words {
    const char* name;
    const char* title;
};

constexpr std::array<Words, 7> preservationWords{{{"preserved", "Preserved"},
                                                  {"not_compared", "Not checked"},
                                                  {"quantized", "Quantized"},
                                                  {"changed", "Changed"},
                                                  {"misplaced", "Misplaced"},
                                                  {"malformed", "Malformed"},
                                                  {"missing", "Missing"}}};

template <typename Key, typename Order>
uint64_t countOf(const std::map<Key, uint64_t, Order>& counts, Key key) {
    return counts.contains(key) ? counts.at(key) : 0;
}

/// "180 Q4_K, 30 Q6_K", the commonest first.
QString listOf(const std::map<Type, uint64_t, TypeOrder>& types) {
    std::vector<std::pair<Type, uint64_t>> sorted(types.begin(), types.end());
    std::ranges::stable_sort(sorted, std::greater(), &std::pair<Type, uint64_t>::second);
    QStringList parts;
    for (const auto& [type, count] : sorted | std::views::take(8))
        parts << msg("%1 %2", count, type->name);
    return parts.join(", ");
}

QString standingText(const FamilyAudit& family) {
    const uint64_t rounded = countOf(family.standings, Kind::Rounded);
    const uint64_t equal = countOf(family.standings, Kind::Identical) + rounded;
    uint64_t all = 0;
    for (const auto& [kind, count] : family.standings)
        all += count;
    if (equal == 0)
        return {};
    if (equal < all)
        return msg(rounded == 0 ? "%1 identical to the reference" : "%1 equal to the reference after rounding", equal);
    return rounded == 0 ? msg("identical to the reference") : msg("equal to the reference rounded to the stored type");
}

} // namespace

const char* verdictName(Verdict verdict) {
    constexpr std::array names{"pass", "warn", "fail"};
    return names[static_cast<size_t>(verdict)];
}

const char* preservationName(Preservation status) {
    return preservationWords[static_cast<size_t>(status)].name;
}

QString preservationTitle(Preservation status) {
    return msg(preservationWords[static_cast<size_t>(status)].title);
}

QString FamilyAudit::summary() const {
    uint64_t tensors = 0;
    for (const auto& [type, count] : schemes)
        tensors += count;
    const uint64_t missing = countOf(counts, Preservation::Missing);
    if (tensors == 0)
        return missing == 0 ? msg("no tensors") : counted(missing, "%1 tensor absent", "%1 tensors absent");
    QStringList parts{schemes.size() > 1 ? msg("%1 tensors (%2)", tensors, listOf(schemes))
                      : tensors == 1     ? msg("1 tensor %1", schemes.begin()->first->name)
                      : counts.contains(Preservation::Missing)
                          ? msg("%1 tensors %2", tensors, schemes.begin()->first->name)
                          : msg("%1 of %1 tensors %2", tensors, schemes.begin()->first->name)};
    if (error.finite > 0)
        parts << msg("relative RMSE %1", formatShare(error.relativeRmse()));
    if (error.unequalNonFinite > 0)
        parts << msg("%1 values NaN or infinite", error.unequalNonFinite);
    parts << standingText(*this);
    for (const Preservation other : {Preservation::Changed, Preservation::Misplaced, Preservation::Malformed,
                                     Preservation::Missing, Preservation::Unchecked}) {
        if (countOf(counts, other) > 0)
            parts << (other == Preservation::Unchecked && !standings.empty()
                          ? msg("%1 not compared", counts.at(other))
                          : msg("%1 %2", counts.at(other), preservationTitle(other).toLower()));
    }
    if (counts.contains(Preservation::Missing) && missing == 0)
        parts << msg("incomplete");
    parts.removeAll(QString());
    return parts.join(", ");
}

QString FamilyAudit::storage() const {
    return packed == 0
               ? QString()
               : msg("Stored as %1: %2 packed, %3", listOf(types), packed, counted(scales, "%1 scale", "%1 scales"));
}

QString Audit::headline() const {
    const auto count = [this](Finding::Severity severity) {
        return std::ranges::count(findings, severity, &Finding::severity);
    };
    if (verdict() == Verdict::Fail)
        return count(Finding::Severity::Fault) == 1 ? msg("Failed")
                                                    : msg("Failed with %1 errors", count(Finding::Severity::Fault));
    return verdict() == Verdict::Pass
               ? msg("Passed")
               : counted(count(Finding::Severity::Warning), "Passed with %1 warning", "Passed with %1 warnings");
}

QString Audit::reason() const {
    if (verdict() != Verdict::Pass)
        return blamesOnlyTheConfig(findings.front())
                   ? msg("There is a quantization config, but no weight is quantized.")
                   : findings.front().message;
    QStringList kept;
    for (const FamilyAudit& family : families) {
        if ((isTower(family.family) || family.family == Family::Mtp) && family.status == Preservation::Preserved)
            kept << (family.family == Family::Mtp ? familyTitle(family.family) : familyTitle(family.family).toLower());
    }
    return kept.isEmpty() ? msg("No rule is broken.") : msg("Preserved: %1.", formatList(kept));
}

QString Audit::subject() const {
    const QString label = labelWithChanges(*checkpoint->model);
    const ModelPtr reference = evidence.referenceCheck ? evidence.referenceCheck->reference->model : nullptr;
    return reference && hasPendingChanges(*reference) ? msg("%1, against %2", label, labelWithChanges(*reference))
                                                      : label;
}

QString Audit::scope() const {
    const QString values =
        evidence.referenceCheck
            ? msg(evidence.referenceCheck->unreadCount() == 0
                      ? "Values are compared with %1."
                      : "Names and shapes are compared with %1, but values were left unread.",
                  labelWithChanges(*evidence.referenceCheck->reference->model))
            : msg("Without a reference, the audit checks presence and precision only, and compares no values.");
    QStringList sentences{values};
    if (checkpoint->isWholeModel() && !isOutlined && !evidence.referenceCheck)
        sentences << msg("A weight that is gone from every layer would not be noticed.");
    if (evidence.scan)
        sentences << msg("The weights are scanned for NaN, infinity and zeros.");
    return sentences.join(' ');
}

QString Audit::describe(const Finding& finding) const {
    if (finding.tensorCount() == 0)
        return finding.message;
    const QString first = displayText(finding.tensors.empty() ? finding.absent.front()
                                                              : checkpoint->tensor(finding.tensors.front()).name);
    if (finding.tensorCount() == 1)
        return finding.message.contains(first) ? finding.message : msg("%1 (%2)", finding.message, first);
    return msg("%1 (%2 and %3 more)", finding.message, first, finding.tensorCount() - 1);
}

} // namespace ws
