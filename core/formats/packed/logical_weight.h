#pragma once

#include "core/formats/packed/layout.h"

namespace ws::packed {

/// The one tensor that stands for `packing.parts`, of which there is at least one. It takes the place and the id of the
/// first.
Tensor logicalWeight(StoredWeight& weight, const Settings& settings, Packing packing);

} // namespace ws::packed
