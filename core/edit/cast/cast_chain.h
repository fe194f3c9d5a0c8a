#pragma once

#include "core/edit/cast/cast.h"

namespace ws {

/// Continues `plan` from its pending result with one more delta, so that a tensor is still encoded only once. The
/// choices in `first` that are not about its own voice hold for the delta too. Throws if that is no delta.
void fuseFurther(CastPlan& plan, const ModelPtr& delta, double strength, const CastOptions& first);

} // namespace ws
