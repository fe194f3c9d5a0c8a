#include "core/fit/probes.h"

#include <cmath>

namespace ws {
namespace {

template <typename Key>
void addGroups(const std::map<Key, ProbeGroup>& found, std::vector<ProbeGroup>& groups) {
    std::ranges::copy(found | std::views::values, std::back_inserter(groups));
}

/// Each role across the layers; then in each layer the down projection, which varies most, and the rest; then each
/// matrix alone.
std::vector<ProbeGroup> groupsOf(const std::vector<FitMatrix>& matrices, Depth depth) {
    std::map<std::string, ProbeGroup> roles;
    std::map<std::pair<int, bool>, ProbeGroup> layers;
    std::map<size_t, ProbeGroup> singles;
    for (size_t index = 0; index < matrices.size(); ++index) {
        const Identity& identity = matrices[index].identity;
        // llama-perplexity does not run the layers that predict further tokens.
        if (identity.tower == Tower::Mtp)
            continue;
        roles[identity.layer < 0 ? matrices[index].tensor->name : identity.tail].push_back(index);
        if (identity.layer >= 0)
            layers[{identity.layer, identity.role.starts_with("ffn_down")}].push_back(index);
        if (depth == Depth::Thorough)
            singles[index] = {index};
    }
    std::vector<ProbeGroup> groups;
    addGroups(roles, groups);
    addGroups(layers, groups);
    addGroups(singles, groups);
    std::set<ProbeGroup> seen;
    std::erase_if(groups, [&](const ProbeGroup& group) { return !seen.insert(group).second; });
    return groups;
}

/// A matrix that no probe could hear must not get the fewest bits for that.
void giveUnheardTheUsual(const std::vector<FitMatrix>& matrices, std::vector<Sensitivity>& found) {
    const auto weightsOf = [&](size_t index) { return static_cast<double>(matrices[index].tensor->data.elements()); };
    std::vector<double> perWeight;
    for (size_t index = 0; index < found.size(); ++index) {
        if (found[index].isHeard)
            perWeight.push_back(found[index].perError / weightsOf(index));
    }
    std::ranges::sort(perWeight);
    for (size_t index = 0; index < found.size(); ++index) {
        if (!found[index].isHeard)
            found[index].perError = weightsOf(index) * (perWeight.empty() ? 1e-6 : perWeight[perWeight.size() / 2]);
    }
}

} // namespace

std::vector<ProbeGroup> Probes::groupsLeft(Depth depth) const {
    std::vector<ProbeGroup> groups = groupsOf(matrices, depth);
    std::erase_if(groups, [this](const ProbeGroup& group) { return probes.contains(group); });
    return groups;
}

size_t Probes::checksLeft(Depth depth) const {
    const auto made = static_cast<size_t>(std::ranges::count(checks, depth, &MixCheck::depth));
    return checksForEachDepth - std::min(made, checksForEachDepth);
}

bool Probes::isComplete(Depth depth) const {
    return !errors.empty() && checksLeft(depth) == 0 && groupsLeft(depth).empty();
}

std::optional<Depth> Probes::depth() const {
    for (const Depth depth : {Depth::Thorough, Depth::Quick}) {
        if (isComplete(depth))
            return depth;
    }
    return std::nullopt;
}

// Each probe in turn scales its group until the group adds up to what was measured. Roles and layers cross, so a few
// rounds give each matrix about the product of its role's and its layer's share. The narrowest probes have the last
// word.
std::vector<Sensitivity> sensitivitiesOf(const Probes& probes, Depth depth) {
    constexpr int rounds = 12;
    std::vector<const Probe*> made;
    for (const ProbeGroup& group : groupsOf(probes.matrices, depth)) {
        if (const auto probe = probes.probes.find(group); probe != probes.probes.end())
            made.push_back(&probe->second);
    }
    std::vector<double> perError(probes.matrices.size(), 0);
    for (const Probe* probe : made) {
        for (const size_t index : probe->group)
            perError[index] = 1;
    }
    for (int round = 0; round < rounds; ++round) {
        for (const Probe* probe : made) {
            double sum = 0;
            for (const size_t index : probe->group)
                sum += perError[index] * probe->error;
            for (const size_t index : probe->group)
                perError[index] *= sum > 0 ? probe->divergence / sum : 0;
        }
    }
    std::vector<Sensitivity> found;
    found.reserve(perError.size());
    for (const double each : perError)
        found.push_back({each, each > 0});
    giveUnheardTheUsual(probes.matrices, found);
    return found;
}

double expectedDivergence(double sum, const std::vector<MixCheck>& checks, Depth depth) {
    std::map<double, double> ratios; // logarithms, by the logarithm of the sum
    for (const MixCheck& check : checks) {
        if (check.depth == depth && check.sum > 0 && check.divergence > 0)
            ratios[std::log(check.sum)] = std::log(check.divergence / check.sum);
    }
    if (ratios.empty() || sum <= 0)
        return std::max(sum, 0.0);
    const auto above = ratios.lower_bound(std::log(sum));
    if (above == ratios.begin() || above == ratios.end())
        return sum * std::exp((above == ratios.end() ? std::prev(above) : above)->second);
    const auto below = std::prev(above);
    const double share = (std::log(sum) - below->first) / (above->first - below->first);
    return sum * std::exp(std::lerp(below->second, above->second, share));
}

} // namespace ws
