#pragma once

#include "core/model/adapter.h"

namespace ws::adapter {

constexpr const char* configName = "adapter_config.json";

/// The style and the files of an adapter, or nothing if the model is none.
std::optional<Adapter> recognise(const ModelPtr& model);

} // namespace ws::adapter
