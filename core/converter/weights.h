#pragma once

#include "core/architectures/outline.h"
#include "core/converter/sorting.h"

namespace ws::converter {

struct WeightSources {
    std::span<const Input> inputs;
    ModelFacts facts;                          ///< of the folder
    std::map<std::string, TensorData> derived; ///< by their GGUF names
    std::string_view notInBf16;                ///< as in Projector
    QString whenMissing;                       ///< follows the clause that says that tensors are missing
};

/// Gives `file`, which has its keys, the tensors of its outline. The inputs are cast onto that outline, by the rules
/// that any cast and comparison across formats follows. Each must find a place, and each place must be filled.
void fillOutline(Model& file, std::vector<ExpectedTensor> outline, const WeightSources& sources, Remarks& remarks);

} // namespace ws::converter
