#pragma once

#include "core/base/job.h"
#include "core/runner/llama_command.h"

namespace ws {

/// Hears all that the program has written so far, on the thread that runs it.
using OutputListener = std::function<void(const QByteArray& output)>;

/// Runs `program`, as findLlama() gave it, on one model and returns its whole output. This blocks until the process
/// has ended, and a stop ends it. A failure holds the last lines of its log.
QByteArray runLlama(const QString& program, const QString& modelPath, const TrialRequest& request, const Job& job,
                    const OutputListener& listener = {});

} // namespace ws
