#include "core/audit/diagram/bands.h"

#include <cmath>

namespace ws::diagram {
namespace {

constexpr double narrowestBand = 3;
constexpr double runGap = 4;

/// Only a few runs can be set apart.
constexpr size_t mostRuns = 8;

bool startsRun(const Stripe& before, const Stripe& stripe) {
    return before.run != stripe.run || (before.layer < 0) != (stripe.layer < 0);
}

/// In layers: what lies outside them is as wide as its parameters ask, up to half of the block.
double weightOfOutside(const Block& block, const Totals& outside) {
    const auto own = static_cast<double>(outside.parameters());
    const double others = static_cast<double>(block.totals.parameters()) - own;
    const auto layers = static_cast<double>(block.stripes.size() - 1);
    return others <= 0 ? 1 : std::min(own * layers / others, layers);
}

} // namespace

std::vector<Band> bandsOf(const Diagram& diagram, size_t block, const QRectF& body) {
    const Block& whole = diagram.blocks[block];
    const std::vector<Stripe>& stripes = whole.stripes;
    const size_t runs = whole.layerCounts().size();
    const bool partsRuns = runs <= mostRuns;
    const double room = body.width() - (partsRuns && runs > 1 ? runGap * static_cast<double>(runs - 1) : 0);
    const auto perBand = static_cast<size_t>(std::ceil(static_cast<double>(stripes.size()) * narrowestBand / room));

    std::vector<Band> bands;
    for (size_t index = 0; index < stripes.size(); ++index) {
        if (index == 0 || bands.back().part.count >= perBand ||
            (partsRuns && startsRun(stripes[index - 1], stripes[index])))
            bands.push_back({.part = {block, index, 0}});
        ++bands.back().part.count;
        bands.back().totals.add(stripes[index].contents.totals);
    }

    std::vector<double> weights;
    double sum = 0;
    for (const Band& band : bands) {
        const bool isOutside = stripes[band.part.first].layer < 0 && band.part.count == 1;
        weights.push_back(isOutside ? std::max(weightOfOutside(whole, band.totals) / static_cast<double>(perBand),
                                               std::min(1.0, 6 * static_cast<double>(bands.size()) / room))
                                    : 1);
        sum += weights.back();
    }
    double left = body.left();
    for (size_t index = 0; index < bands.size(); ++index) {
        const size_t first = bands[index].part.first;
        if (partsRuns && first > 0 && stripes[first - 1].layer >= 0 && stripes[first].layer >= 0 &&
            startsRun(stripes[first - 1], stripes[first]))
            left += runGap;
        const double step = room * weights[index] / sum;
        const double gap = index + 1 == bands.size() ? 0 : room / sum >= 14 ? 2 : 1;
        bands[index].rect = {std::round(left), body.top(),
                             std::max(std::round(left + step) - std::round(left) - gap, 1.0), body.height()};
        left += step;
    }
    return bands;
}

std::vector<Slice> slicesOf(const Totals& totals, Colouring colouring) {
    constexpr double leastDamage = 0.3;
    constexpr double leastShare = 0.02;
    const auto all = static_cast<double>(totals.parameters());
    const auto shareOf = [all](const Tally& tally) {
        return all == 0 ? 1 : static_cast<double>(tally.parameters) / all;
    };
    std::vector<Slice> slices;
    for (const auto& [type, tally] : totals.types | std::views::reverse) {
        if (colouring == Colouring::ByType && (shareOf(tally) >= leastShare || type == mainTypeOf(totals)))
            slices.push_back({{.type = type}, shareOf(tally)});
    }
    for (const auto& [condition, tally] : totals.conditions) {
        if (colouring == Colouring::ByType && condition.status != Preservation::Missing)
            continue;
        if (condition.isDamage() || shareOf(tally) >= leastShare)
            slices.push_back(
                {{.condition = condition}, std::max(shareOf(tally), condition.isDamage() ? leastDamage : 0)});
    }
    double sum = 0;
    for (const Slice& slice : slices)
        sum += slice.share;
    for (Slice& slice : slices)
        slice.share /= sum;
    return slices;
}

std::vector<Stretch> stretchesOf(const Block& block, const std::vector<Band>& bands, Colouring colouring) {
    const auto isLayer = [&](const Band& band) { return block.stripes[band.part.first].layer >= 0; };
    const auto damageOf = [colouring](const Band& band) {
        Condition worst;
        for (const auto& [condition, tally] : band.totals.conditions) {
            if (colouring == Colouring::ByStatus ? condition.isDamage() : condition.status == Preservation::Missing)
                worst = condition;
        }
        return std::pair(worst, band.totals.lacksAll());
    };
    const auto layers = std::ranges::count_if(bands, isLayer);
    std::vector<Stretch> stretches;
    for (auto first = bands.begin(); first != bands.end();) {
        const auto damage = damageOf(*first);
        const auto end = std::find_if(first, bands.end(), [&](const Band& band) { return damageOf(band) != damage; });
        if (damage.first.isDamage())
            stretches.push_back({first->rect.united(std::prev(end)->rect), damage.first, damage.second,
                                 std::count_if(first, end, isLayer) < layers});
        first = end;
    }
    return stretches;
}

} // namespace ws::diagram
