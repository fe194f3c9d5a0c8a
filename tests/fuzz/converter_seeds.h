#pragma once

#include "tests/fuzz/seeds.h"

namespace ws::fuzz {

/// Folders that convert, without the weights that openWithImpliedWeights() adds.
Seeds converterSeeds();

// Some of those.
Seeds tokenizerSeeds();
std::string cardSeed();

} // namespace ws::fuzz
