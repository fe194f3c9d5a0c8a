#pragma once

#include "core/export/export.h"

/// Checks of a file that is written but has no name yet. Each throws what differs.
namespace ws {

/// Opens it as any model is opened. Its size, its header and each tensor's name, type, shape and place must be the
/// plan's.
void checkAgainstPlan(const ExportPlan& plan, const ExportPlan::File& planned, const FilePtr& written);

/// Reads every range again, and adds its size to the job's progress.
void checkHashes(const std::vector<RangeHash>& hashes, const InputFile& written, const Job& job);

} // namespace ws
