#pragma once

#include "core/repair/remedy.h"

namespace ws {

struct RepairAims {
    CheckpointPtr reference;   ///< may be null
    ModelPtr projector;        ///< the GGUF's, if it is not the one beside it
    std::set<Family> families; ///< the only ones to restore or move, if there are any
    std::set<Family> allowedQuantized;
    std::shared_ptr<const Audit>
        measured; ///< an audit of the model against the reference, so that no value is read again
};

/// Applies every remedy that needs no choice, and audits again after each, since one finding may hide another. Of a
/// remote reference it reads the headers, and the values of the `families` only where the headers show no damage.
void repair(Draft& draft, const RepairAims& aims, const Job& job);

/// The audit of a repair's result. It compares no values with a remote reference, as its scope says.
Audit auditRepaired(const ModelPtr& model, const RepairAims& aims, const Job& job);

} // namespace ws
