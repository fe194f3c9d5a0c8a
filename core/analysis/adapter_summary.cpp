#include "core/analysis/adapter_summary.h"

#include "core/analysis/figures.h"

#include <cmath>

namespace ws {
namespace {

template <typename Number, typename Format>
QString rangeText(const std::set<Number>& numbers, const Format& format) {
    if (numbers.empty())
        return "—";
    const QString low = format(*numbers.begin());
    const QString high = format(*numbers.rbegin());
    return low == high ? low : msg("%1 to %2", low, high);
}

} // namespace

AdapterSummary AdapterSummary::of(const Model& adapter) {
    AdapterSummary summary;
    const bool isRemote = adapter.isRemote();
    for (const TensorPtr& tensor : storedForm(adapter).tensors)
        summary.parameters += tensor->data.elements();
    for (const TensorPtr& tensor : adapter.tensors) {
        const Adaptation& adaptation = *tensor->adaptation;
        summary.products += adaptation.factors || adaptation.difference ? 1 : 0;
        summary.wholeTensors += adaptation.onlyReplaces() ? 1 : 0;
        summary.tokens = std::max(summary.tokens, adaptation.tokenIds.size());
        const std::optional<Factors>& factors = adaptation.factors;
        if (!factors)
            continue;
        summary.ranks.insert(factors->rank());
        if (!tensor->whyUnusable().isEmpty() || (factors->alpha && isRemote))
            continue;
        if (const Result<double> scale = attempt([&] { return factors->wholeScale(); }))
            summary.scales.insert(*scale);
    }
    return summary;
}

QString AdapterSummary::rankText() const {
    return rangeText(ranks, formatCount);
}

QString AdapterSummary::scaleText() const {
    return rangeText(scales, [](double scale) { return QString::number(scale, 'g', 4); });
}

QString AdapterSummary::workText() const {
    QStringList deeds;
    if (products > 0)
        deeds << counted(products, "adds to %1 tensor", "adds to %1 tensors");
    if (wholeTensors > 0)
        deeds << counted(wholeTensors, "replaces %1 tensor", "replaces %1 tensors");
    if (tokens > 0)
        deeds << counted(tokens, "trains the row of %1 token", "trains the rows of %1 tokens");
    return deeds.isEmpty() ? QString() : msg("It %1.", deeds.join(msg(" and ")));
}

std::vector<double> measureDeltas(const Model& adapter, const Job& job) {
    std::vector<double> sizes;
    for (const TensorPtr& tensor : adapter.tensors) {
        const bool adds = (tensor->adaptation->factors || tensor->adaptation->difference) && !adapter.isRemote();
        const Result<ValueStats> stats =
            attempt([&] { return adds ? measureValues(tensor->readableValues(), Extent::Sample, job) : ValueStats(); });
        job.throwIfStopped();
        sizes.push_back(stats && stats->finite > 0 ? std::hypot(stats->mean, stats->deviation()) : noFigure);
    }
    return sizes;
}

} // namespace ws
