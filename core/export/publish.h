#pragma once

#include "core/export/export.h"

namespace ws {

/// The folder in which a plan's files are made, which is on the disk where they will stay.
QString workingFolderOf(const ExportPlan& plan);

/// Gives the finished files, one for each of the plan's, their names. If it throws, the disk is as it was.
void publish(const ExportPlan& plan, const std::vector<std::unique_ptr<OutputFile>>& outputs);

} // namespace ws
