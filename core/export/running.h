#pragma once

#include "core/export/export.h"

/// How other programs are told to run a result.
namespace ws {

/// `llama-server -m …` for a result that llama.cpp can run, `vllm serve …` for one that was packed for it; else empty.
QString runCommand(const ExportPlan& plan);

/// Whether the result is a GGUF that llama.cpp runs by itself.
bool runsInLlamaCpp(const ExportPlan& plan);

/// The mmproj file that is written with the result, or the projectors that it had in Ollama.
QStringList projectorPathsOf(const ExportPlan& plan);

} // namespace ws
