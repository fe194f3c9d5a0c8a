#pragma once

#include "core/export/export.h"

/// The check of a converted model and its mmproj file, as they were written, against the folder that they came from.
namespace ws {

/// The progress that the audit will make. 0 for a plan that gets none.
uint64_t workOfConversionAudit(const ExportPlan& plan);

/// `written` are the plan's files, which have no names yet. Throws if the vision tower has not come through.
ExportReport auditConversion(const ExportPlan& plan, const std::vector<FilePtr>& written, const Job& job);

} // namespace ws
