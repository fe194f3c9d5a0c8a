#pragma once

#include "core/converter/remarks.h"
#include "core/naming/identity.h"

namespace ws::converter {

struct Input {
    TensorPtr tensor;
    Identity identity;
};

/// A folder's tensors, by the file that each goes to.
struct SortedInputs {
    std::vector<Input> text;
    std::vector<Input> vision;
    uint64_t mtpLayers = 0; ///< that are among `text`
};

/// `projector` is null if the vision tower is to be left out. Whatever goes to neither file is named in the remarks.
SortedInputs sortInputs(const Model& folder, const ModelFacts& facts, const Projector* projector, Remarks& remarks);

bool isOfVisionTower(const Tensor& tensor, const Identity& identity);

} // namespace ws::converter
