#include "core/audit/diagram/diagram.h"

namespace ws::diagram {
namespace {

template <typename Key, typename Order>
void addTallies(std::map<Key, Tally, Order>& sums, const std::map<Key, Tally, Order>& more) {
    for (const auto& [key, tally] : more) {
        Tally& sum = sums[key];
        sum = {sum.tensors + tally.tensors, std::min(sum.parameters + tally.parameters, largestSize),
               std::min(sum.bytes + tally.bytes, largestSize)};
    }
}

} // namespace

void Totals::add(const Totals& other) {
    addTallies(conditions, other.conditions);
    addTallies(types, other.types);
}

uint64_t Totals::parameters() const {
    uint64_t sum = 0;
    for (const auto& [condition, tally] : conditions)
        sum = std::min(sum + tally.parameters, largestSize);
    return sum;
}

bool Totals::lacksSome() const {
    return !conditions.empty() && conditions.rbegin()->first.status == Preservation::Missing;
}

void Contents::add(const Contents& other) {
    totals.add(other.totals);
    tensors.insert(tensors.end(), other.tensors.begin(), other.tensors.end());
    absent.insert(absent.end(), other.absent.begin(), other.absent.end());
}

Condition Block::condition() const {
    Preservation status =
        totals.conditions.empty() ? Preservation::Unchecked : totals.conditions.rbegin()->first.status;
    // As for a family: methods such as AWQ rescale a quantized layer's neighbours.
    if (status == Preservation::Changed && place > Place::Projector && verdict != Verdict::Fail &&
        totals.conditions.contains({Preservation::Quantized}))
        status = Preservation::Quantized;
    return {status, verdict == Verdict::Fail};
}

std::vector<size_t> Block::layerCounts() const {
    std::vector<size_t> counts;
    const std::string* run = nullptr;
    for (const Stripe& stripe : stripes) {
        if (stripe.layer < 0)
            continue;
        if (!run || *run != stripe.run)
            counts.push_back(0);
        run = &stripe.run;
        ++counts.back();
    }
    return counts;
}

std::span<const Stripe> stripesOf(const Diagram& diagram, const Part& part) {
    const std::span<const Stripe> all = diagram.blocks.at(part.block).stripes;
    return part.count == 0 ? all : all.subspan(part.first, part.count);
}

Totals totalsOf(std::span<const Stripe> stripes) {
    Totals totals;
    for (const Stripe& stripe : stripes)
        totals.add(stripe.contents.totals);
    return totals;
}

Contents contentsOf(const Diagram& diagram, const Part& part) {
    Contents contents;
    for (const Stripe& stripe : stripesOf(diagram, part))
        contents.add(stripe.contents);
    return contents;
}

} // namespace ws::diagram
