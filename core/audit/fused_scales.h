#pragma once

#include "core/audit/checkpoint.h"
#include "core/audit/findings.h"
#include "core/base/job.h"

namespace ws {

/// Finds NVFP4 weights that vLLM and SGLang join into one matrix under one global scale, and that have different ones.
/// It reads only those scales.
void checkFusedScales(const Checkpoint& checkpoint, const Job& job, Findings& findings);

} // namespace ws
