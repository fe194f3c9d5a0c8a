#include "core/audit/reference_check.h"
#include "core/naming/routing_bias.h"

#include <cmath>

namespace ws {
namespace {

using enum Finding::Severity;
using Kind = Standing::Kind;

/// Several times the error that any sound quantization to this many bits makes.
double implausibleError(Type type) {
    return std::clamp(10 * std::exp2(-type->bitsPerWeight()), 0.25, 0.95);
}

void reportLost(const Checkpoint& checkpoint, const ReferenceCheck::Lost& lost, Findings& findings) {
    const QString title = familyTitle(lost.family);
    const bool isGguf = checkpoint.model->format == Format::Gguf;
    const auto say = [&](Finding::Severity severity, const char* rule, const char* text) {
        findings.say(severity, rule, msg(text, title), lost.family).absent.push_back(lost.name);
    };
    if (!lost.isCertain)
        say(Warning, "not_compared", "%1: tensors of the reference are not compared, as no counterpart can be named.");
    else if (isGguf && isTower(lost.family) && !checkpoint.projector && !isProjectorFile(*checkpoint.model))
        say(Fault, "lost", "%1: missing. A GGUF keeps it in an mmproj file, and none was found or named.");
    else if (isGguf && lost.family == Family::Mtp)
        say(Warning, "lost", "%1: tensors of the reference are missing. Some converters drop them.");
    else
        say(Fault, "lost", "%1: tensors of the reference are missing.");
}

void reportStanding(const Checkpoint& checkpoint, size_t position, const Standing& standing, Findings& findings) {
    const Tensor& tensor = checkpoint.tensor(position);
    const Family family = checkpoint.identities[position].family;
    const auto say = [&](Finding::Severity severity, const char* rule, const QString& text) -> Finding& {
        Finding& finding = findings.say(severity, rule, msg("%1: %2", familyTitle(family), text), family);
        finding.tensors.push_back(position);
        return finding;
    };
    const bool isTower = isToBePreserved(checkpoint.identities[position]);
    const bool isQuantized = isStoredQuantized(tensor, checkpoint.identities[position]);
    if (standing.kind == Kind::Unread) {
        say(Warning, "not_compared", msg("values were not read, so they are not compared with the reference."));
    } else if (standing.kind == Kind::NotCompared) {
        if (Finding& finding = say(Warning, "not_compared", msg("not compared with the reference."));
            finding.tensors.size() == 1)
            finding.message += ' ' + msg("For %1, %2.", tensor.name, standing.note);
    } else if (standing.kind == Kind::Unreadable) {
        if (Finding& finding = say(Fault, "unreadable", msg("values cannot be read here or in the reference."));
            finding.tensors.size() == 1)
            finding.message += ' ' + standing.note;
    } else if (standing.kind == Kind::ShapeDiffers) {
        // A tune may have added tokens, which leaves rows to compare.
        say(standing.sharesValues && !isTower ? Warning : Fault, "changed", msg("shapes differ from the reference’s."));
    } else if (standing.kind == Kind::Rounded && isRoutingBias(tensor)) {
        say(Warning, "routing_bias",
            msg("routing biases are rounded to %1, which can send tokens to other experts.",
                tensor.storedType()->name));
    } else if (standing.kind != Kind::Differs) {
        return;
    } else if (standing.error.unequalNonFinite > 0) {
        say(Fault, "non_finite", msg("values differ from the reference’s by NaN or infinity."));
    } else if (!isQuantized) {
        say(isTower ? Fault : Warning, "changed", msg("values differ from the reference’s, and not by rounding."));
    } else if (standing.error.relativeRmse() > implausibleError(tensor.storedType())) {
        say(isTower || standing.error.relativeRmse() > 0.95 ? Fault : Warning, "large_error",
            msg("far more error than %1 explains. The reference may not be the source, or the weights were "
                "rescaled or damaged.",
                tensor.storedType()->name));
    }
}

} // namespace

void reportStandings(const Checkpoint& checkpoint, const ReferenceCheck& check, Findings& findings) {
    const auto filesOf = [](const Checkpoint& side) {
        return side.model->files() << (side.projector ? side.projector->path : QString());
    };
    // A result that was packed in its source's place has only the same paths.
    if (!checkpoint.model->packed && filesOf(checkpoint) == filesOf(*check.reference))
        findings.say(Warning, "reference",
                     msg("The reference is the checkpoint itself, so the comparison shows nothing."));
    for (const QString& notice : check.notices) {
        const auto isOurs = [&](const Problem& problem) { return notice.endsWith(problem.text); };
        if (std::ranges::none_of(checkpoint.model->problems, isOurs))
            findings.say(Warning, "reference", notice);
    }
    for (size_t position = 0; position < check.standings.size(); ++position) {
        if (!check.isUnderWay || check.standings[position].kind != Kind::Unread)
            reportStanding(checkpoint, position, check.standings[position], findings);
    }
    for (const ReferenceCheck::Lost& lost : check.lost)
        reportLost(checkpoint, lost, findings);
}

} // namespace ws
