#pragma once

#include "core/base/job.h"

namespace ws::cli {

/// One line, which holds no text from a file.
using ProgressText = QString(int percent, double perSecond);

/// Runs `task` as a job that may download and that Ctrl-C stops cleanly. A terminal shows its progress meanwhile.
Result<void> runUntilInterrupted(const std::function<void(const Job&)>& task, ProgressText* describe);

} // namespace ws::cli
