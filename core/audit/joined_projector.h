#pragma once

#include "core/audit/checkpoint.h"

/// A GGUF keeps its towers in an mmproj file, which a comparison and an audit take as a part of it.
namespace ws {

/// Whether it is a GGUF, and no mmproj file itself.
bool takesProjector(const Model& model);

/// Throws unless `projector` is an mmproj file, and `model` takes one.
void verifyProjectorFor(const Model& model, const Model& projector);

/// "m.gguf + mmproj-m.gguf", from the label of the checkpoint's own file.
QString labelWithProjector(const QString& label, const Checkpoint& checkpoint);

} // namespace ws
