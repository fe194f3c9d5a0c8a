#include "core/architectures/common.h"

namespace ws::families {

void describeBailing(Descriptions& family) {
    const Step normalisedHead{NormaliseColumns, "output", "norm_head"};
    family.architectures = {
        {.identity = {"bailingmoe"},
         .transforms = Steps{{SplitQkv, "attn_qkv"}, pairedQueriesAndKeys, normalisedHead},
         .mlxTransforms = Steps{normalisedHead}},
        {.identity = {"bailingmoe2"}, .transforms = Steps{{Uncertain, "exp_probs_b", "centres these biases on zero"}}},
        {.identity = {"bailingmoe3"}, .transforms = Steps{{Unreproduced, "*.A_log", "takes the exponential"}}},
    };
}

} // namespace ws::families
