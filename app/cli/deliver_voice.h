#pragma once

#include "app/cli/console.h"
#include "core/voices/extract.h"

namespace ws::cli {

/// Asks the voice's questions, writes the plan, says what the writing showed, and finishes.
ExitCode deliverVoice(const Console& console, const NewVoice& voice, const ExportPlan& plan);

} // namespace ws::cli
