#pragma once

#include "core/export/export.h"

/// How other programs are told to run a result.
namespace ws {

/// `llama-server -m …` for a result that llama.cpp can run, `vllm serve …` for one that was packed for it; else empty.
QString runCommand(const ExportPlan& plan);

/// What `ollama create` needs to take in a result.
struct Modelfile {
    QString whyNot; ///< if Ollama cannot take it
    QString weights;
    QString projector;
    std::shared_ptr<const ollama::Manifest> origin; ///< of a model that came from Ollama, whose settings it keeps

    /// Nothing unless the result is a GGUF that llama.cpp runs by itself.
    static std::optional<Modelfile> of(const ExportPlan& plan);

    /// For a Modelfile in `folder`. This reads the origin's settings from Ollama's store.
    std::string text(const QString& folder) const;

    /// `ollama create NAME -f PATH`
    QString command(const QString& path) const;
};

} // namespace ws
