#pragma once

#include "core/naming/identity.h"

namespace ws {

/// Why a preset leaves a tensor alone. The later the reason, the more pointedly a rule must ask to overrule it.
enum class Exemption : uint8_t { None, Tower, Router, Delicate, Vector, NoWeights };

Exemption exemptionOf(const Tensor& tensor, const Identity& identity, const ModelFacts& facts);

/// "a norm or bias", for the plan.
QString exemptionText(Exemption exemption);

} // namespace ws
