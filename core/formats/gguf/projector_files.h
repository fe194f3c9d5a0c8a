#pragma once

#include "core/io/folder.h"

/// A multimodal GGUF keeps its towers in a second file, and only their names say which two belong together.
namespace ws::gguf {

bool isProjectorName(const QString& fileName);

QStringList projectorFilesIn(const Folder& folder);

/// Without those that are named exactly after a model beside them.
QStringList unclaimedProjectorFilesIn(const Folder& folder);

/// The projector file that has the model's name, or one that has no name of its own in a folder with only that model.
/// Empty if there is none.
QString projectorFileFor(const Folder& folder, const QString& modelFile);

} // namespace ws::gguf
