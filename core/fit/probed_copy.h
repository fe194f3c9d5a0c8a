#pragma once

#include "core/fit/probes.h"
#include "core/runner/llama_runner.h"

namespace ws {

/// A copy of a model in Q8_0, whose matrices are disturbed in place, so that a probe writes only its own.
class ProbedCopy {
public:
    /// The model as that copy.
    static Model modelFor(const Model& model, const std::vector<FitMatrix>& matrices);

    /// Writes the copy, and has it read the text. `runner` and `probes` outlive this.
    ProbedCopy(LlamaRunner& runner, const Model& model, const Probes& probes, SampleText text, Reading reading);

    /// The divergence from the undisturbed copy when each matrix of `group` has this relative error.
    double divergenceWith(const ProbeGroup& group, double error);

private:
    TensorData disturbed(const FitMatrix& matrix, double error) const;
    void overwrite(const FitMatrix& matrix, const TensorData& values);

    LlamaRunner& m_runner;
    const Probes& m_probes;
    SampleText m_text;
    PlacedModel m_copy;
    Predictions m_undisturbed;
};

} // namespace ws
