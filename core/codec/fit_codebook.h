#pragma once

#include "core/codec/fit.h"
#include "core/codec/point_table.h"

/// The first half of encoding IQ1, IQ2 and IQ3. encode_codebooks.cpp then lays the numbers out in bytes.
namespace ws::fit {

/// What a type stores beside its points.
enum class Signs : uint8_t {
    Free,            ///< a sign for each value
    Even,            ///< likewise, with an even number of negatives in every eight
    ShiftOfSubBlock, ///< the levels have their own signs, and a bit moves them all up or down by an eighth
    ShiftOfPoint,
};

/// A type whose codes name points of `width` values, in blocks of 256. A value stands for
/// `unit × (2 × scale code + 1) × step × level`.
struct Codebook {
    std::span<const uint16_t> points;
    std::span<const int8_t> levels;
    size_t width = 0;
    size_t subBlockSize = 0;
    Signs signs = Signs::Free;
    float step = 0;
    float topScaleCode = 0;

    std::span<const float> trials; ///< the scales to try after a first guess, each as a multiple of the best so far

    static constexpr size_t mostTrials = 12;

    constexpr bool hasShift() const { return signs == Signs::ShiftOfSubBlock || signs == Signs::ShiftOfPoint; }
};

struct Points {
    std::array<uint16_t, batchSize / 4> indices;
    std::array<uint8_t, batchSize / 8> signs; ///< a bit for each negative value, or 1 for a shift down
    std::array<uint8_t, batchSize / 16> scaleCodes;
    std::array<float, batchSize / 256> units;
};

/// `table` holds the points of `type`.
void codebook(const Codebook& type, const PointTable& table, Weights batch, Points& points);

} // namespace ws::fit
