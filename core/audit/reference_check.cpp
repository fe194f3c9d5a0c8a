#include "core/audit/reference_check.h"

#include "core/analysis/measure_pairs.h"
#include "core/audit/lost_tensors.h"

namespace ws {
namespace {

using Kind = Standing::Kind;

bool hasStanding(const TensorPair& pair) {
    return pair.tensor && !pair.isSideData && !isExempt(pair.name());
}

Standing standingOf(const TensorPair& pair, const PairResult& result, bool crossesFormats) {
    // A converter pads or cuts the rows of a vocabulary.
    const bool isResized = pair.sides && pair.isVocabulary && crossesFormats;
    if (pair.likeness == Likeness::ShapeDiffers && !isResized)
        return {.kind = Kind::ShapeDiffers, .note = pair.note, .sharesValues = workOf(pair) > 0};
    // A head that took over from tied embeddings has sides without having a counterpart.
    if (!pair.sides) {
        return {.kind = Kind::NotCompared,
                .note =
                    pair.likeness == Likeness::Added ? msg("no counterpart can be named in the reference") : pair.note};
    }
    if (!result.failure.isEmpty() && result.likeness != Likeness::Pending)
        return {.kind = Kind::Unreadable, .note = result.failure};
    // Bytes that cannot be decoded are compared without giving figures.
    if (!result.error && result.likeness != Likeness::Identical && result.likeness != Likeness::Different)
        return {.kind = Kind::Unread};
    if (result.isRounded)
        return {.kind = Kind::Rounded};
    const ErrorStats error = result.error.value_or(ErrorStats());
    if (result.likeness != Likeness::Different && error.unequal == 0)
        return {.kind = Kind::Identical};
    return {.kind = Kind::Differs, .error = error, .note = pair.note};
}

} // namespace

uint64_t ReferenceCheck::unreadCount() const {
    return std::ranges::count(standings, Kind::Unread, &Standing::kind);
}

ReferenceCheck checkFromResults(const Checkpoint& checkpoint, const CheckpointPtr& reference,
                                const std::shared_ptr<const Pairing>& pairing, std::span<const PairResult> results) {
    ReferenceCheck check{.reference = reference, .pairing = pairing, .notices = pairing->notices};
    check.standings.resize(checkpoint.identities.size());
    const bool crossesFormats = checkpoint.model->format != reference->model->format;
    for (size_t index = 0; index < results.size(); ++index) {
        if (const TensorPair& pair = pairing->pairs[index]; hasStanding(pair))
            check.standings[pair.position] = standingOf(pair, results[index], crossesFormats);
    }
    check.lost = listLost(checkpoint, *reference, *pairing);
    return check;
}

ReferenceCheck checkAgainst(const Checkpoint& checkpoint, const CheckpointPtr& reference, const Job& job,
                            const std::function<bool(const TensorPair&)>& isRead) {
    const auto pairing = std::make_shared<const Pairing>(pairTensors(checkpoint.model, reference->model));
    std::vector<const TensorPair*> read;
    for (const TensorPair& pair : pairing->pairs) {
        if (hasStanding(pair) && pair.sides && (!isRead || isRead(pair)))
            read.push_back(&pair);
    }
    std::vector<PairResult> measured = measurePairs(read, job);
    checkpoint.model->verifyUnchanged();
    reference->model->verifyUnchanged();

    std::vector<PairResult> results(pairing->pairs.size());
    for (size_t item = 0; item < read.size(); ++item)
        results[read[item] - pairing->pairs.data()] = std::move(measured[item]);
    return checkFromResults(checkpoint, reference, pairing, results);
}

} // namespace ws
