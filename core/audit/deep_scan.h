#pragma once

#include "core/audit/checkpoint.h"
#include "core/audit/findings.h"
#include "core/base/job.h"

namespace ws {

/// Reads every value, and finds NaN, infinity, tensors that are all zero, scales that are zero or not finite, and
/// scales that differ where a runtime needs them equal.
std::vector<Finding> deepScan(const Checkpoint& checkpoint, const Job& job);

} // namespace ws
