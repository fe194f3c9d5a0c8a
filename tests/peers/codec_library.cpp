// Lets the peer tests and the benchmarks call our kernels the way they call ggml's.

#include "core/codec/type.h"

#include <hwy/targets.h>

extern "C" {

void encodeBlocks(const char* type, const float* values, const float* importance, uint8_t* blocks, size_t blockCount) {
    ws::findType(type)->encode({values, importance}, blocks, blockCount);
}

void decodeBlocks(const char* type, const uint8_t* blocks, float* values, size_t blockCount) {
    ws::findType(type)->decode(blocks, values, blockCount);
}

float largestValue(const char* type) {
    return ws::findType(type)->largest;
}

/// Switches to the processor's instruction set number `index`, best first. Returns its name, or null past the last.
const char* useInstructionSet(size_t index) {
    hwy::SetSupportedTargetsForTest(0);
    const auto targets = hwy::SupportedAndGeneratedTargets();
    if (index >= targets.size())
        return nullptr;
    hwy::SetSupportedTargetsForTest(targets[index]);
    return hwy::TargetName(targets[index]);
}
}
