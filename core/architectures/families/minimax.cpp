#include "core/architectures/common.h"

namespace ws::families {

void describeMinimax(Descriptions& family) {
    family.architectures = {
        {.identity = {"minimax-01 minimax-m2"}, .transforms = onlyRenames},
        {.identity = {"minimax-m3"}, .transforms = Steps{normsPlusOne}},
    };
    family.projectors = {
        {"minimax_m3", Steps{{Unreproduced, "attn_q attn_k", "reorders the rows for three rotary axes"}}},
    };
}

} // namespace ws::families
