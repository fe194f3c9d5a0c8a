#pragma once

#include "core/io/output_file.h"

#include <QStringList>

#include <functional>

/// What this run has done to the disk, which its exit code must tell whatever happens afterwards.
namespace ws::cli {

/// Runs a change that is too short to cancel. From here on no signal but a kill ends the program.
void changeDisk(const QString& path, const std::function<void()>& change);

/// Gives a report or a recipe its name, as such a change.
void publishSmallFile(OutputFile& file, const QString& path, bool mayReplace);

/// For a change that was made elsewhere, from any thread.
void noteChanged(const QString& path);

QStringList changedPaths();

} // namespace ws::cli
