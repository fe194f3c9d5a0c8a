#include "core/analysis/comparison.h"

#include "core/analysis/figures.h"
#include "core/analysis/same_bytes.h"
#include "core/base/checked.h"

namespace ws {
namespace {

/// Stops soon after the first difference.
bool haveSameBytes(const TensorData& a, const TensorData& b, const Job& job) {
    if (a.type != b.type || a.bytes != b.bytes)
        return false;
    if (a.source == b.source)
        return true;
    const uint64_t step = (1 << 18) / a.type->blockBytes * a.type->blockBytes;
    const uint64_t steps = divideRoundingUp(a.bytes, step);
    std::atomic<bool> differ = false;
    for (uint64_t done = 0; done < steps && !differ; done = 8 * done + 2) {
        parallelFor(std::min(8 * done + 2, steps) - done, job, [&](size_t index) {
            const uint64_t offset = (done + index) * step;
            if (!haveSameBytesIn(a, b, offset, std::min(step, a.bytes - offset)))
                differ = true;
        });
    }
    return !differ;
}

} // namespace

double PairResult::badness() const {
    if (!error)
        return -1;
    if (error->unequalNonFinite > 0)
        return std::numeric_limits<double>::infinity();
    return error->unequal == 0 ? 0 : error->relativeRmse();
}

PairResult comparePair(const TensorPair& pair, const Job& job) {
    if (!pair.sides)
        return {pair.likeness};
    const auto& [values, reference, areDecodable] = *pair.sides;
    PairResult result{Likeness::Identical};
    const bool isSame = haveSameBytes(values, reference, job);
    if (isSame || !areDecodable) {
        job.progress->done += workOf(pair);
        result = {isSame ? Likeness::Identical : Likeness::Different,
                  areDecodable ? std::optional(ErrorStats::none(values.elements())) : std::nullopt};
    } else {
        result.error = measureError(values, reference, Extent::Whole, Detail::Figures, job);
        // Even a double cannot tell all 64-bit integers apart.
        const bool areUnequalIntegers = values.type == reference.type && values.type->kind == TypeKind::Integer;
        if (result.error->unequal > 0 || areUnequalIntegers)
            result.likeness = Likeness::Different;
    }
    if (pair.likeness != Likeness::Pending)
        result.likeness = pair.likeness;
    return result;
}

QString noteOn(const TensorPair& pair, const PairResult& result) {
    if (!result.failure.isEmpty())
        return result.failure;
    const uint64_t count = result.error ? result.error->unequalNonFinite : 0;
    if (count == 0)
        return pair.note;
    const QString note = nonFiniteText(count);
    return pair.note.isEmpty() ? note : note + "; " + pair.note;
}

uint64_t workOf(const TensorPair& pair) {
    return pair.sides ? pair.sides->values.elements() : 0;
}

void ComparisonTotals::add(const PairResult& result) {
    ++counts[result.likeness];
    if (result.error && result.error->unequal > 0)
        error.add(*result.error);
}

bool ComparisonTotals::areAllIdentical() const {
    return counts.size() == counts.count(Likeness::Identical);
}

QString ComparisonTotals::summary() const {
    QStringList parts;
    for (const auto& [likeness, count] : counts)
        parts << msg("%1 %2", count, likenessTitle(likeness).toLower());
    return parts.isEmpty() ? msg("no tensors") : parts.join(", ");
}

QString errorIsNotQualityText() {
    return msg("Weight error is not output quality: only running the model shows that.");
}

} // namespace ws
