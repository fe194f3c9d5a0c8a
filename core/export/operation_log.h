#pragma once

#include "core/export/export.h"

/// A line of JSON for every export, in the user's data folder. docs/formats.md describes it.
namespace ws {

/// Where Weightsmith keeps what belongs to the user.
QString dataFolder();

QString operationLogPath();

/// A log that cannot be written does not fail the export.
void logOperation(const ExportPlan& plan, const Result<void>& outcome);

} // namespace ws
