#pragma once

#include "core/naming/identity.h"

namespace ws {

/// Why a preset leaves a tensor alone. The later the reason, the more pointedly a rule must ask to overrule it.
enum class Hold : uint8_t { None, Tower, Router, Delicate, Vector, NoWeights };

/// NVFP4 scales are not known by their names, so the caller holds those back itself.
Hold holdOf(const Tensor& tensor, const Identity& identity);

/// "a norm or bias", for the plan.
QString holdText(Hold hold);

} // namespace ws
