#pragma once

#include "core/export/export.h"

namespace ws {

/// What `ollama create` needs to take in a result.
struct Modelfile {
    QString whyNot; ///< if Ollama cannot take it
    QString weights;
    QStringList projectors;
    std::shared_ptr<const ollama::Manifest> origin; ///< of a model that came from Ollama, whose settings it keeps
    std::string chatTemplate;                       ///< of the result

    /// Nothing unless the result is a GGUF that llama.cpp runs by itself.
    static std::optional<Modelfile> of(const ExportPlan& plan);

    struct Text {
        std::string lines;
        QStringList warnings; ///< about what a Modelfile cannot carry; the lines have them as comments
    };

    /// For a Modelfile in `folder`. This reads the origin's settings from Ollama's store.
    Text text(const QString& folder) const;

    /// `ollama create NAME -f PATH`
    QString command(const QString& path) const;
};

} // namespace ws
