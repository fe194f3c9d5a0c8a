#pragma once

#include "core/codec/fit.h"
#include "core/codec/fit_codebook.h"
#include "core/codec/iq_grids.h"

/// How hard each type's encoder searches. Trials stand in the order of how much they lower the error, on trained and
/// on hard weights. `./dev bench codecs` shows the effect of a change.
namespace ws::searches {

constexpr auto twoBitTrials = std::to_array<fit::Overhang>({{0.4, 0.4},
                                                            {-0.2, 0.8},
                                                            {0.4, -0.2},
                                                            {0.4, 0.6},
                                                            {0.6, 0.2},
                                                            {0, 0},
                                                            {0.8, -0.4},
                                                            {-0.4, 0.8},
                                                            {0.8, 0.6},
                                                            {0.8, 0}});
constexpr auto wideTrials = std::to_array<fit::Overhang>({{0.4, 0.4},
                                                          {0.2, -0.2},
                                                          {-0.6, 0.2},
                                                          {0, 0},
                                                          {-0.2, 0.4},
                                                          {-0.2, -0.8},
                                                          {0, 0.8},
                                                          {0.8, 0.2},
                                                          {-0.8, -0.6},
                                                          {-0.4, -0.3},
                                                          {0.6, 0.8},
                                                          {-0.8, 0.8},
                                                          {0, -0.4},
                                                          {0.2, 0.2},
                                                          {0, 0.6},
                                                          {0, -0.7},
                                                          {0, 0.3},
                                                          {0, -0.15}});
constexpr auto threeBitReaches = std::to_array<float>({-4.4, -3.8, -5, -3.2, -4.1, 3.2, -4.7, -3.5});
constexpr auto fourBitReaches =
    std::to_array<float>({-8.4, -7.8, -9.2, -7.1, -8.7, -6.2, -8.2, 7.8, -6.7, -7.5, -8.9, -8});
constexpr auto fiveBitReaches = std::to_array<float>(
    {-16.3, -15.7, -15, -17.1, -14.1, -16, -16.6, -13.1, -15.8, -16.8, -16.1, -15.4, -16.45, -15.55});
constexpr auto sixBitReaches = std::to_array<float>({-32, -31, -29, -31.6, -30.2, -32.4, -30, -32.2, -33, -29.4});
constexpr auto iq4Reaches =
    std::to_array<float>({-128, -116, 106, -138, -120, -114, 118, -134, -126, -104, 115, -132, -144, 127});

// Values in a block and in a sub-block, the range of codes and of scale codes, then the search.
constexpr fit::Affine q2K{256, 16, 3, 15, {twoBitTrials, 6}};
constexpr fit::Affine q4K{256, 32, 15, 63, {wideTrials, 12}};
constexpr fit::Affine q5K{256, 32, 31, 63, {wideTrials, 6}};
constexpr fit::Affine q4One{32, 32, 15, 0, {wideTrials}};
constexpr fit::Affine q5One{32, 32, 31, 0, {wideTrials}};
constexpr fit::Symmetric q3K{256, 16, -4, -32, {threeBitReaches, 4}, 4};
// Heads are stored in Q6_K and get no importance. Their large columns can meet activations hundreds of times the usual.
constexpr fit::Symmetric q6K{256, 16, -32, -128, {sixBitReaches, 8}, 4, fit::Emphasis::Square};
constexpr fit::Symmetric q4Zero{32, 32, -8, 0, {fourBitReaches}};
constexpr fit::Symmetric q5Zero{32, 32, -16, 0, {fiveBitReaches}};
constexpr fit::Symmetric iq4Nl{32, 32, 0, 0, {iq4Reaches, 12}};
constexpr fit::Symmetric iq4Xs{256, 32, 0, -32, {iq4Reaches, 12}, 4};

constexpr auto iq3STrials = std::to_array<float>({1.22, 0.88, 1.14, 0.75});
constexpr auto iq3XxsTrials = std::to_array<float>({1.22, 0.75, 1.14, 0.88, 1.45, 1.07, 0.94});
constexpr auto iq2STrials = std::to_array<float>({0.75, 1.22});
constexpr auto iq2Trials = std::to_array<float>({0.75, 1.14, 0.88, 0.65, 1.45, 1.07, 2, 0.94, 0.55, 0.82, 1.22, 1});
constexpr auto iq1MTrials = std::to_array<float>({1.32, 0.82, 1.45, 1.14});

// The codebook, values in a point and in a sub-block, the signs, the step and top scale code, then the search.
using enum fit::Signs;
constexpr fit::Codebook iq3S{grids::iq3sPoints, grids::iq3sLevels, 4, 32, Free, 1, 15, iq3STrials};
constexpr fit::Codebook iq3Xxs{grids::iq3xxsPoints, grids::iq3xxsLevels, 4, 32, Even, 0.25, 15, iq3XxsTrials};
constexpr fit::Codebook iq2S{grids::iq2sPoints, grids::iq2sLevels, 8, 16, Free, 0.125, 15, iq2STrials};
constexpr fit::Codebook iq2Xs{grids::iq2xsPoints, grids::iq2xsLevels, 8, 16, Even, 0.125, 15, iq2Trials};
constexpr fit::Codebook iq2Xxs{grids::iq2xxsPoints,          grids::iq2xxsLevels, 8, 32, Even, 0.125, 15,
                               std::span(iq2Trials).first(7)};
constexpr fit::Codebook iq1M{grids::iq1sPoints, grids::iq1sLevels, 8, 16, ShiftOfPoint, 0.125, 7, iq1MTrials};
constexpr fit::Codebook iq1S{grids::iq1sPoints, grids::iq1sLevels, 8, 32, ShiftOfSubBlock, 0.125, 7};

} // namespace ws::searches
