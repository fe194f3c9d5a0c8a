#pragma once

#include "core/export/export.h"

/// The check of a packed model, as it was written, against the one that it was packed from.
namespace ws {

/// The progress that the audit will make. 0 for a plan that gets none.
uint64_t workOfPackingAudit(const ExportPlan& plan);

/// `written` are the plan's files, which have no names yet. Throws if the packing has lost or changed what it should
/// have kept, or if the config does not describe it.
ExportReport auditPacking(const ExportPlan& plan, const std::vector<FilePtr>& written, const Job& job);

} // namespace ws
