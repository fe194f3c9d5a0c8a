#include "core/architectures/common.h"

namespace ws::families {

void describeLiquid(Descriptions& family) {
    const Step foldedBatchNorm{Unreproduced, "*batch_norm*", "folds the running statistics in"};
    family.architectures = {
        {.identity = {"lfm2 lfm2moe lfm3"}, .transforms = onlyRenames},
    };
    family.projectors = {
        {"lfm2 d1omni_v", Steps{{PixelsToKernel, "patch_embd"}}},
        {"lfm2a d1omni_a", Steps{foldedBatchNorm}},
        {"lfm3a", onlyRenames},
    };
}

} // namespace ws::families
