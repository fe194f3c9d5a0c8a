#include "core/edit/encode/survival.h"

#include "core/model/arithmetic.h"

#include <cmath>
#include <numbers>
#include <numeric>

namespace ws {
namespace {

/// A whole number of blocks in every type.
constexpr uint64_t runLength = 256;

/// The values outlive the result.
TensorData viewOf(std::span<const float> values) {
    return computed({values.size()}, [values](uint64_t first, std::span<float> into) {
        std::ranges::copy(values.subspan(first, into.size()), into.begin());
    });
}

/// A bell of values that lie on no type's grid.
std::vector<float> bellOfValues() {
    std::vector<float> values(size_t{1} << 14);
    uint64_t state = 1;
    const auto uniform = [&] {
        state = state * 6364136223846793005U + 1442695040888963407U;
        return (static_cast<double>(state >> 11) + 0.5) * 0x1p-53;
    };
    for (float& value : values) {
        const double radius = 0.02 * std::sqrt(-2 * std::log(uniform()));
        value = static_cast<float>(radius * std::cos(2 * std::numbers::pi * uniform()));
    }
    return values;
}

/// A tensor's own values would not show it, since they are what the type has rounded them to.
double roundingErrorOf(Type type) {
    static const std::vector<float> bell = bellOfValues();
    static std::mutex mutex;
    static std::map<Type, double> known;
    const std::scoped_lock lock(mutex);
    if (const auto found = known.find(type); found != known.end())
        return found->second;
    std::vector<float> decoded(bell.size());
    roundTripped(viewOf(bell), type).readValues(0, decoded);
    return known[type] = errorOf(std::span<const float>(decoded), bell, Detail::Figures).relativeRmse();
}

/// The smallest first, and of equal ones the finer.
std::vector<Type> finerTypes(std::vector<Type> types, Type rough) {
    std::erase_if(types, [&](Type type) {
        return type->bitsPerWeight() < rough->bitsPerWeight() || 3 * roundingErrorOf(type) > roundingErrorOf(rough);
    });
    std::ranges::sort(types, {}, [](Type type) { return std::pair(type->bitsPerWeight(), roundingErrorOf(type)); });
    return types;
}

/// From each run's kept and intended change. Nothing if none was intended.
std::optional<Survival> projectionOf(std::span<const double> kept, std::span<const double> meant, bool isWhole) {
    const double allMeant = std::reduce(meant.begin(), meant.end());
    if (allMeant == 0)
        return std::nullopt;
    const double share = std::reduce(kept.begin(), kept.end()) / allMeant;
    double scatter = 0;
    for (size_t run = 0; run < kept.size(); ++run)
        scatter += std::pow(kept[run] - share * meant[run], 2);
    const double noise = std::sqrt(scatter) / allMeant;
    return Survival{share, isWhole ? 0 : noise, noise};
}

double squaresOf(std::span<const float> values) {
    double sum = 0;
    for (const double value : values)
        sum += std::isfinite(value) ? value * value : 0;
    return sum;
}

QString sharesText(double least, double most) {
    const QString first = formatSurvival(least);
    const QString last = formatSurvival(most);
    return first == last ? last : msg("%1 to %2", first, last);
}

} // namespace

QString formatSurvival(double share) {
    const double percent = 100 * std::clamp(share, 0.0, 1000.0);
    return msg("%1%", static_cast<int>(share < leastSurvival ? std::floor(percent) : std::round(percent)));
}

void Movement::add(const Movement& other) {
    changeSquares += other.changeSquares;
    valueSquares += other.valueSquares;
}

double Movement::share() const {
    return changeSquares == 0 ? 0 : std::sqrt(changeSquares / valueSquares);
}

SampleBudget::SampleBudget(size_t tensors)
    : perTensor(std::clamp<uint64_t>((1 << 24) / std::max<size_t>(tensors, 1), 8 * runLength, 1 << 18)),
      forSearching(tensors <= 2 ? largestSize : 1 << 28) {}

SampleBudget SampleBudget::forBlocksOf(const Coding& coding, const Shape& shape) const {
    const uint64_t block = coding.hasOneScale() ? 1 : coding.rows * std::min(coding.columns, rowLength(shape));
    SampleBudget budget = *this;
    budget.perTensor = std::max(perTensor / divideRoundingUp(block, 8 * runLength), 32 * runLength);
    return budget;
}

ChangeSample::ChangeSample(const std::vector<IntendedChange>& changes, Type pendingType, TensorScale scale,
                           SampleBudget& budget)
    : m_scale(scale) {
    for (const IntendedChange& change : changes) {
        const size_t start = m_change.size();
        spreadOver(change, std::max(budget.perTensor / changes.size(), 8 * runLength));
        m_partEnds.push_back(m_change.size() / runLength);
        const auto seen = static_cast<double>(std::max<size_t>(m_change.size() - start, 1));
        const double weight = std::max(static_cast<double>(change.after.elements()) / seen, 1.0);
        m_movements.push_back({weight * squaresOf(std::span(m_change).subspan(start)),
                               weight * squaresOf(std::span(m_before).subspan(start))});
    }
    // A change to a few tokens' rows slips between the runs.
    if (!m_hasChange && !m_isWhole) {
        m_before.clear();
        m_after.clear();
        m_change.clear();
        m_partEnds.clear();
        m_runs.clear();
        for (const IntendedChange& change : changes) {
            const size_t start = m_change.size();
            search(change, budget);
            m_movements[m_partEnds.size()].changeSquares = squaresOf(std::span(m_change).subspan(start));
            m_partEnds.push_back(m_change.size() / runLength);
        }
    }
    if (pendingType && m_hasChange)
        m_before = rounded(m_before, pendingType).value_or(m_before);
}

void ChangeSample::add(const IntendedChange& change, uint64_t first, uint64_t count) {
    throwIfJobStopped();
    const size_t start = m_before.size();
    for (std::vector<float>* values : {&m_before, &m_after, &m_change})
        values->resize(start + roundUp(count, runLength));
    for (uint64_t at = 0; at < count; at += runLength)
        m_runs.push_back({first + at, std::min(runLength, count - at)});
    change.before.readValues(first, {&m_before[start], count});
    change.after.readValues(first, {&m_after[start], count});
    for (size_t at = start; at < start + count; ++at) {
        const float step = m_after[at] - m_before[at];
        m_change[at] = std::isfinite(step) ? step : 0;
        m_hasChange = m_hasChange || m_change[at] != 0;
    }
}

void ChangeSample::spreadOver(const IntendedChange& change, uint64_t values) {
    const uint64_t elements = change.after.elements();
    if (elements <= values) {
        if (elements > 0)
            add(change, 0, elements);
        return;
    }
    m_isWhole = false;
    const uint64_t runs = values / runLength;
    const uint64_t available = elements / runLength;
    for (uint64_t run = 0; run < runs; ++run) {
        // The place within each share varies, so that the runs do not all fall on the same columns.
        const uint64_t within = (run * 0x9E3779B97F4A7C15 >> 16) % (available / runs);
        add(change, (run * available / runs + within) * runLength, runLength);
    }
}

void ChangeSample::search(const IntendedChange& change, SampleBudget& budget) {
    constexpr uint64_t tile = 256 * runLength;
    const uint64_t elements = change.after.elements();
    if (elements > budget.forSearching) {
        m_wasSearched = false;
        return;
    }
    const TensorData steps = difference(change.after, change.before);
    std::vector<float> values(tile);
    for (uint64_t first = 0; first < elements && m_change.size() < budget.perTensor; first += tile) {
        throwIfJobStopped();
        const std::span<float> part(values.data(), std::min(tile, elements - first));
        steps.readValues(first, part);
        budget.forSearching -= part.size();
        for (uint64_t at = 0; at < part.size(); at += runLength) {
            const std::span<float> run = part.subspan(at, std::min(runLength, part.size() - at));
            if (std::ranges::any_of(run, [](float step) { return step != 0; }))
                add(change, first + at, run.size());
        }
    }
}

std::optional<std::vector<float>> ChangeSample::rounded(const std::vector<float>& values, Type type) const {
    std::vector<float> decoded(values.size());
    try {
        roundTripped(viewOf(values), type, m_scale).readValues(0, decoded);
    } catch (const UnfitValues&) {
        return std::nullopt;
    }
    return decoded;
}

std::optional<Survival> ChangeSample::survivalIn(Type type) const {
    const auto result = m_hasChange ? rounded(m_after, type) : std::nullopt;
    return result ? survivalOf(m_before, *result) : std::nullopt;
}

std::optional<Survival> ChangeSample::survivalBetween(const std::vector<IntendedChange>& stored) const {
    if (!m_hasChange)
        return std::nullopt;
    std::vector<float> before(m_change.size());
    std::vector<float> result(m_change.size());
    for (size_t run = 0, part = 0; run < m_runs.size(); ++run) {
        while (run >= m_partEnds[part])
            ++part;
        stored[part].before.readValues(m_runs[run].first, {&before[run * runLength], m_runs[run].count});
        stored[part].after.readValues(m_runs[run].first, {&result[run * runLength], m_runs[run].count});
    }
    return survivalOf(before, result);
}

std::optional<Survival> ChangeSample::survivalOf(std::span<const float> before, std::span<const float> result) const {
    std::vector<double> kept(m_change.size() / runLength);
    std::vector<double> meant(kept.size());

    for (size_t run = 0; run < kept.size(); ++run) {
        for (size_t at = run * runLength; at < (run + 1) * runLength; ++at) {
            const double step = m_change[at];
            kept[run] += step == 0 ? 0 : step * (static_cast<double>(result[at]) - before[at]);
            meant[run] += step * step;
        }
    }
    const auto over = [&](size_t first, size_t end) {
        return projectionOf(std::span(kept).subspan(first, end - first), std::span(meant).subspan(first, end - first),
                            m_isWhole);
    };
    std::optional<Survival> whole = over(0, kept.size());
    for (size_t part = 0; whole && m_partEnds.size() > 1 && part < m_partEnds.size(); ++part) {
        const std::optional<Survival> own = over(part == 0 ? 0 : m_partEnds[part - 1], m_partEnds[part]);
        whole->partShares.push_back(own ? std::optional(own->share) : std::nullopt);
        // Among many small samples some are low by chance.
        if (own && own->share + 4 * own->standardError < leastSurvival)
            whole->erasedPart = std::min(own->share, whole->erasedPart.value_or(1));
    }
    return whole;
}

Type smallestTypeThatKeeps(const std::vector<ChangeSample>& samples, const std::vector<Type>& types, Type rough) {
    const std::vector<Type> finer = finerTypes(types, rough);
    for (const Type type : finer) {
        const auto keeps = [type](const ChangeSample& sample) {
            const std::optional<Survival> survival = sample.survivalIn(type);
            return !sample.hasChange() || (survival && survival->isSurelyKept());
        };
        if (std::ranges::all_of(samples, keeps))
            return type;
    }
    return finer.empty() ? rough : finer.back();
}

Type smallestFinerType(const std::vector<Type>& types, Type rough) {
    const std::vector<Type> finer = finerTypes(types, rough);
    return finer.empty() ? rough : finer.front();
}

SurvivalNotices::Group& SurvivalNotices::add(std::string_view tensor, Type rough, Type type, double share) {
    auto group =
        std::ranges::find_if(m_groups, [&](const Group& each) { return each.rough == rough && each.type == type; });
    if (group == m_groups.end())
        group = m_groups.insert(group, {rough, type});
    group->least = std::min(group->least, share);
    group->most = std::max(group->most, share);
    group->tensors.emplace_back(tensor);
    return *group;
}

void SurvivalNotices::addAvoided(std::string_view tensor, Type rough, double share, Type type, uint64_t elements) {
    add(tensor, rough, type, share).elements += elements;
}

void SurvivalNotices::addErased(std::string_view tensor, Type type, double share) {
    add(tensor, type, nullptr, share);
}

QStringList SurvivalNotices::messages() const {
    GroupedMessages messages;
    for (const Group& group : m_groups) {
        const QString shares = sharesText(group.least, group.most);
        QString text = msg("Only %1 of the change survives in %2, which rounds the rest back to the old values", shares,
                           group.rough->name);
        if (group.type) {
            const uint64_t bytes = storedBytes(group.type, group.elements);
            const uint64_t added = bytes - std::min(bytes, storedBytes(group.rough, group.elements));
            text = msg("Only %1 of the change would survive in %2, so %3 is used, which %4", shares, group.rough->name,
                       group.type->name, added == 0 ? msg("is no larger") : msg("adds %1", formatBytes(added)));
        }
        for (const std::string& tensor : group.tensors)
            messages.add(text, tensor);
    }
    return messages.messages();
}

} // namespace ws
