#pragma once

#include "core/fit/probe_file.h"

/// The slow half of a fit: running the model to find how much each matrix's error matters. The model is a GGUF, which
/// may have pending changes or be a pending conversion.
namespace ws {

/// Why its types cannot be fitted, or nothing. This reads no file.
QString whyNotFittable(const Model& model);

/// For the work that is left at each depth, in seconds.
struct ProbingTimes {
    double quick = 0;
    double thorough = 0;
};

/// Times one short run of the model.
ProbingTimes estimateProbing(const Model& pending, const ProbeFile& file, const LlamaChoice& llama, const Job& job);

/// Adds to the file what it lacks for `depth`. llama.cpp is not needed if that is nothing.
void completeProbes(const Model& pending, ProbeFile& file, Depth depth, const LlamaChoice& llama, const Job& job);

} // namespace ws
