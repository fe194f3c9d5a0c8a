#pragma once

#include "core/model/model.h"

/// Ollama's store. Each name there has a manifest, which lists the model's layers: its weights, its projector, its
/// template and so on. Each layer is a file in `blobs`, named by its hash. docs/opening.md has the rules.
namespace ws::ollama {

constexpr QLatin1StringView prefix("ollama:");

struct Tag {
    QString name;     ///< as `ollama list` shows it: "llama3.2:1b"
    QString manifest; ///< the path of its file
};

struct Manifest {
    struct Layer {
        std::string kind; ///< "model", "projector", "adapter", "template", "params" and so on
        QString blob;
    };

    QString name;
    QString path; ///< what opens it: "ollama:NAME", or the path of the manifest's file
    FolderPtr blobs;
    std::vector<Layer> layers; ///< the last is the config, of the kind "config"

    /// Of a manifest that lists several builds of a model, this takes the one that is a GGUF for llama.cpp.
    static Manifest parse(Json root, const FolderPtr& blobs, const QString& name);

    QStringList blobsOf(std::string_view kind) const;
};

/// Where Ollama would look, whether or not the folders exist.
QStringList usualStores();

bool isStore(const QString& folder);

/// By name.
std::vector<Tag> tagsIn(const QString& store);

/// Whether the path is "ollama:NAME" or the file of a manifest, perhaps with "#projector" or "#adapter" after it.
bool isReference(const QString& path);

/// Opens what such a path names. It writes nothing.
Model open(const QString& reference);

/// `kind` is "model", "projector" or "adapter".
Model openLayer(const std::shared_ptr<const Manifest>& manifest, const std::string& kind);

/// What Ollama runs that the model's own tensors lack, as a sentence. Empty for any other model.
QString caveatOf(const Model& model);

} // namespace ws::ollama
