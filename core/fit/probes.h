#pragma once

#include "core/fit/type_errors.h"

/// What probing finds out about a model, and which probes it takes. docs/fitting.md has the method.
namespace ws {

enum class Depth : uint8_t { Quick, Thorough };

/// Positions among the FitMatrix-es, in order.
using ProbeGroup = std::vector<size_t>;

/// How far the predictions moved when every matrix of a group was given the same relative error.
struct Probe {
    ProbeGroup group;
    double error = 0;
    double divergence = 0;
};

/// A real mix of types, measured to put the sum of the probes right.
struct MixCheck {
    Depth depth = Depth::Quick;
    double sum = 0;
    double divergence = 0;
};

constexpr size_t checksForEachDepth = 4;

struct Probes {
    std::vector<FitMatrix> matrices;
    std::shared_ptr<const ImportanceMatrix> importance; ///< the user's, with what was calibrated; may be null
    bool isCalibrated = false;
    QStringList notices; ///< of the calibration
    ErrorTable errors;
    std::map<ProbeGroup, Probe> probes;
    std::vector<MixCheck> checks;

    /// Those of `depth` that have not been probed, the wide ones first.
    std::vector<ProbeGroup> groupsLeft(Depth depth) const;
    size_t checksLeft(Depth depth) const;
    bool isComplete(Depth depth) const;

    /// The deepest that is complete.
    std::optional<Depth> depth() const;
};

using ProbesPtr = std::shared_ptr<const Probes>;

struct Sensitivity {
    double perError = 0; ///< the divergence that a relative error of 1 would add
    bool isHeard = true; ///< else llama.cpp does not use the matrix, and the figure is that of the usual one
};

/// One for each matrix, from the probes of `depth` that there are.
std::vector<Sensitivity> sensitivitiesOf(const Probes& probes, Depth depth);

/// The divergence to expect where sensitivities times errors add up to `sum`.
double expectedDivergence(double sum, const std::vector<MixCheck>& checks, Depth depth);

} // namespace ws
