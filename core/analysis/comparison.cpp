#include "core/analysis/comparison.h"

#include "core/analysis/figures.h"

namespace ws {
namespace {

/// A computed tensor does not tell what it is made of, so it counts as a whole.
uint64_t bytesOnServer(const Tensor& tensor) {
    if (tensor.packing &&
        std::ranges::none_of(tensor.packing->parts, [](const TensorPtr& part) { return bytesOnServer(*part) > 0; }))
        return 0;
    const std::optional<FileRange> range = tensor.data.source ? tensor.data.source->fileRange() : std::nullopt;
    return range && !range->file->isRemote() ? 0 : tensor.storedSize();
}

} // namespace

double PairResult::badness() const {
    if (!error)
        return -1;
    if (error->unequalNonFinite > 0)
        return std::numeric_limits<double>::infinity();
    return error->unequal == 0 ? 0 : error->relativeRmse();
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

uint64_t downloadOf(const Pairing& pairing, const TensorPair& pair) {
    if (!pair.sides || pair.sides->areOneData())
        return 0;
    uint64_t bytes = pairing.model->isRemote() ? bytesOnServer(*pair.tensor) : 0;
    if (!pairing.reference->isRemote())
        return bytes;
    for (const TensorPtr& reference : pair.references)
        bytes += bytesOnServer(*reference);
    // An untied head is measured against the embeddings.
    return pair.references.empty() ? bytes + pair.sides->reference.bytes : bytes;
}

void ComparisonTotals::add(const PairResult& result) {
    ++counts[result.likeness];
    if (result.error && result.error->unequal > 0)
        error.add(*result.error);
    if (result.error && result.hasChangedValues())
        changes.add(*result.error);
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
    return msg("Weight error is not output quality: the Quality page, or the measure command, shows that.");
}

} // namespace ws
