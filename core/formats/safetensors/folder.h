#pragma once

#include "core/model/model.h"

/// Safetensors models as a whole: a file, shards, a Hugging Face folder or a diffusers pipeline.
namespace ws::safetensors {

/// Thrown when no shard can be read.
class NoShards : public Error {
public:
    NoShards(const QString& message, Model rest)
        : Error(message, Kind::Incomplete), m_rest(std::make_shared<Model>(std::move(rest))) {}

    /// All that could be read.
    const Model& rest() const { return *m_rest; }

private:
    ModelPtr m_rest;
};

bool holdsWeights(const Folder& folder);

/// Opens the model that a file or an index is part of.
Model openFile(const FolderPtr& folder, const QString& name);

Model openFolder(const FolderPtr& folder);

/// The weight files and indexes in `folder`, as relative paths, whose place `model` takes when it is written there: its
/// own variant if the folder has that, else the model that a loader would find. They need not be readable.
QStringList weightsReplacedBy(const Model& model, const Folder& folder);

} // namespace ws::safetensors
