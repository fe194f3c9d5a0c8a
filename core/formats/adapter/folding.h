#pragma once

#include "core/model/adapter.h"

namespace ws {

/// An adapter's folded form, or the model itself if it is no adapter or is folded already. This reads
/// adapter_config.json, and no weights. What keeps the adapter from being fused is in Adapter::refusals.
ModelPtr foldedIfAdapter(const ModelPtr& model);

} // namespace ws
