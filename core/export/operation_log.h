#pragma once

#include "core/export/export.h"
#include "core/io/user_folders.h"

/// A line of JSON for every export, in the user's data folder. docs/formats.md describes it.
namespace ws {

QString operationLogPath();

/// A log that cannot be written does not fail the export.
void logOperation(const ExportPlan& plan, const Result<void>& outcome);

} // namespace ws
