#pragma once

#include "tests/support/builders.h"

/// One small weight in each packed scheme, with its values worked out a number at a time from the specification.
namespace ws::test {

struct PackedExample {
    std::string scheme;
    std::string config;
    RawTensors parts; ///< the codes, and then a scale
    Floats values;
    Dimensions shape{32, 64};
    std::string name = "up.weight";
};

const std::vector<std::pair<const char*, PackedExample>>& packedExamples();
PackedExample packedExample(std::string_view title);

} // namespace ws::test
