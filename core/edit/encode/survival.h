#pragma once

#include "core/analysis/type_trials.h"
#include "core/base/grouped_messages.h"

/// How much of a small change outlives an encoding. Weights that lie on a type's grid are rounded back onto it, and so
/// lose any change that is much smaller than a step.
namespace ws {

/// Under this share, a change counts as erased.
constexpr double leastSurvival = 0.9;

/// "97%", rounded down so that no erased change reads as 90%.
QString formatSurvival(double share);

/// Values, and what they are meant to become.
struct IntendedChange {
    TensorData before;
    TensorData after;
};

/// The size of a change, estimated for all the values that it is made to.
struct Movement {
    double changeSquares = 0;
    double valueSquares = 0;

    void add(const Movement& other);

    /// ‖change‖ / ‖values before‖
    double share() const;
};

struct Survival {
    double share = 1;         ///< the projection of (result − before) on the intended change, as a share of that
    double standardError = 0; ///< 0 if every value was seen
    double noise = 0;         ///< how far chance rounding alone moves the share, however many were seen

    /// Of each change where there are several, such as one for each expert. Nothing for one that was not found.
    std::vector<std::optional<double>> partShares;
    std::optional<double> erasedPart; ///< the least share of a part that is surely erased

    bool isErased() const { return share < leastSurvival || erasedPart; }

    /// Weights that lie on no grid keep a change on average, but one that is small beside their rounding is hard to
    /// see.
    bool isSurelyErased() const { return share + 4 * noise < leastSurvival; }
    bool isSurelyKept() const { return share - 2 * standardError >= leastSurvival && !erasedPart; }
    double least() const { return std::min(share, erasedPart.value_or(share)); }
};

/// Shares out the reading that one plan may do, so that planning takes about as long for any number of tensors.
struct SampleBudget {
    explicit SampleBudget(size_t tensors);

    /// Each run of a packed weight costs a search of all the blocks that it touches.
    SampleBudget forBlocksOf(const Coding& coding, const Shape& shape) const;

    uint64_t perTensor;
    uint64_t forSearching; ///< what is left for finding changes that a spread sample misses
};

/// Runs of values from both sides of the changes to one tensor.
class ChangeSample {
public:
    /// Reads weights. `pendingType` is that of an encoding that `before` has yet to go through, or null.
    ChangeSample(const std::vector<IntendedChange>& changes, Type pendingType, TensorScale scale, SampleBudget& budget);

    /// Nothing if no change was found, or if the type cannot store the values.
    std::optional<Survival> survivalIn(Type type) const;

    /// The same for a packed weight, whose rounding depends on more than the sampled values. Each side has what is
    /// really stored, for each change.
    std::optional<Survival> survivalBetween(const std::vector<IntendedChange>& stored) const;

    /// One for each change.
    const std::vector<Movement>& movements() const { return m_movements; }

    bool hasChange() const { return m_hasChange; }

    /// Whether there may be a change that neither the sample nor a search could find.
    bool mayHaveMissed() const { return !m_hasChange && !m_wasSearched; }

private:
    void add(const IntendedChange& change, uint64_t first, uint64_t count);
    void spreadOver(const IntendedChange& change, uint64_t values);
    void search(const IntendedChange& change, SampleBudget& budget);
    std::optional<std::vector<float>> rounded(const std::vector<float>& values, Type type) const;
    std::optional<Survival> survivalOf(std::span<const float> before, std::span<const float> result) const;

    TensorScale m_scale;
    std::vector<Tile> m_runs;    ///< where each run lies in its change
    std::vector<float> m_before; ///< as stored
    std::vector<float> m_after;
    std::vector<float> m_change;
    std::vector<Movement> m_movements;
    std::vector<size_t> m_partEnds; ///< in runs
    bool m_isWhole = true;
    bool m_wasSearched = true;
    bool m_hasChange = false;
};

/// The smallest of `types` that keeps the change of every sample and has at most a third of `rough`'s rounding error,
/// or failing that the finest.
Type smallestTypeThatKeeps(const std::vector<ChangeSample>& samples, const std::vector<Type>& types, Type rough);

/// For values that cannot be read yet: the smallest of `types` with at most a third of `rough`'s rounding error.
Type smallestFinerType(const std::vector<Type>& types, Type rough);

/// Collects what a plan says about survival, in one notice for each pair of types.
class SurvivalNotices {
public:
    /// `type` is used in place of `rough`, in which only `share` would survive.
    void addAvoided(std::string_view tensor, Type rough, double share, Type type, uint64_t elements);

    /// `type` stands, though only `share` survives.
    void addErased(std::string_view tensor, Type type, double share);

    QStringList messages() const;

private:
    struct Group {
        Type rough = nullptr;
        Type type = nullptr; ///< null if the rough one stands
        double least = 1;
        double most = 0;
        uint64_t elements = 0;
        std::vector<std::string> tensors;
    };

    Group& add(std::string_view tensor, Type rough, Type type, double share);

    std::vector<Group> m_groups;
};

} // namespace ws
