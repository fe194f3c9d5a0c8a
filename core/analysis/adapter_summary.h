#pragma once

#include "core/base/job.h"
#include "core/model/adapter.h"

#include <set>

/// What there is to say about an adapter's folded form.
namespace ws {

struct AdapterSummary {
    std::set<uint64_t> ranks;
    std::set<double> scales; ///< empty if they are stored on a server
    size_t products = 0;     ///< tensors to which it adds
    size_t wholeTensors = 0; ///< that it replaces
    size_t tokens = 0;       ///< whose rows it replaces
    uint64_t parameters = 0; ///< that it stores

    /// Reads the alphas that a diffusion LoRA keeps as tensors.
    static AdapterSummary of(const Model& adapter);

    /// "16", "8 to 64", or a dash.
    QString rankText() const;
    QString scaleText() const;

    /// "It adds to 210 tensors and replaces 2."
    QString workText() const;
};

/// For each tensor the root mean square of what it adds, from a sample; noFigure where it adds nothing or cannot be
/// read. DoRA's change of lengths depends on the model, and is not in it.
std::vector<double> measureDeltas(const Model& adapter, const Job& job);

} // namespace ws
