#include "core/architectures/common.h"

namespace ws::families {

void describeOlmo(Descriptions& family) {
    family.architectures = {
        {.identity = {"olmo"}, .transforms = Steps{pairedQueriesAndKeys}, .constraints = {.layersOf70B = 80}},
        {.identity = {"olmo2"}, .transforms = Steps{ownAttentionNorm}},
        {.identity = {"olmoe"}, .transforms = onlyRenames},
    };
}

} // namespace ws::families
