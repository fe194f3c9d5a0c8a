#include "core/audit/joined_projector.h"

#include "core/analysis/pending.h"

namespace ws {

bool takesProjector(const Model& model) {
    return model.format == Format::Gguf && !isProjectorFile(model);
}

void verifyProjectorFor(const Model& model, const Model& projector) {
    if (!takesProjector(model))
        fail("Only the GGUF of a language model takes an mmproj file, and %1 is none.", model.label());
    if (!isProjectorFile(projector))
        fail("%1 is no mmproj file, which is a GGUF whose architecture is \"%2\".", projector.label(),
             projectorArchitecture);
}

QString labelWithProjector(const QString& label, const Checkpoint& checkpoint) {
    if (checkpoint.projector && checkpoint.projector == checkpoint.model->pendingProjector())
        return msg("%1 + its mmproj", label);
    return checkpoint.projector ? msg("%1 + %2", label, labelWithChanges(*checkpoint.projector)) : label;
}

} // namespace ws
