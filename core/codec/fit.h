#pragma once

#include "core/codec/type.h"

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

/// The first half of encoding: choosing a block's numbers. encode_blocks.cpp then lays them out in bytes.
namespace ws::fit {

/// A fitter always takes this many values, which fills 16 lanes with a sub-block each.
constexpr size_t batchSize = 512;

/// Value i stands for `scaleUnit × scaleCode × level(codes[i]) − offsetUnit × offsetCode`. Each block has its units
/// and each sub-block its scale and offset codes, which are whole numbers. A type leaves out what it has no use for.
struct Numbers {
    static constexpr size_t mostSubBlocks = batchSize / 16;
    using PerSubBlock = std::array<float, mostSubBlocks>;

    alignas(64) std::array<uint8_t, batchSize> codes;
    PerSubBlock scaleUnits;
    PerSubBlock offsetUnits;
    PerSubBlock scaleCodes;
    PerSubBlock offsetCodes;
};

// fit_nearest.cpp: ggml's own formulas, to the bit.

/// Q4_0 and Q5_0: the value of largest magnitude in 32 gets the level `-half`.
void aroundZero(const float* values, float half, Numbers& numbers);

/// Q4_1 and Q5_1: the codes from 0 to `top` span 32 values. The offset unit is the lowest value itself.
void overRange(const float* values, float top, Numbers& numbers);

/// Signed bytes in blocks of 32 (Q8_0, Q8_1) or 256 (Q8_K).
void bytesOf32(const float* values, Numbers& numbers);
void bytesOf256(const float* values, Numbers& numbers);

// fit_symmetric.cpp and fit_affine.cpp: searches for the scales with the least weighted error.

/// Whoever has an importance matrix has more to gain from a longer search. Both counts are even.
template <typename Trial>
struct Trials {
    std::span<const Trial> all;
    size_t withoutImportance = 0;

    std::span<const Trial> of(Weights batch) const { return batch.importance ? all : all.first(withoutImportance); }
};

/// What a value's weight grows with where there is no importance to go by.
enum class Emphasis : uint8_t { Magnitude, Square };

/// A type whose levels lie on both sides of zero.
struct Symmetric {
    size_t blockSize = 0;
    size_t subBlockSize = 0;
    float lowestLevel = 0;     ///< the levels are the integers from here to below its negation; 0 for IQ4's
    float lowestScaleCode = 0; ///< likewise; 0 if the block is one sub-block, whose scale is the unit
    Trials<float> reaches;     ///< levels to try for the value of largest magnitude
    int scaleCodeTrials = 0;
    Emphasis emphasis = Emphasis::Magnitude;
};

void symmetric(const Symmetric& type, Weights batch, Numbers& numbers);

/// How many steps a trial lets the lowest and the highest value lie outside the codes.
struct Overhang {
    float below;
    float above;
};

/// A type with an offset, whose levels are the codes themselves.
struct Affine {
    size_t blockSize = 0;
    size_t subBlockSize = 0;
    float topCode = 0;
    float topScaleCode = 0; ///< of offsets too; 0 if the block is one sub-block
    Trials<Overhang> trials;
};

void affine(const Affine& type, Weights batch, Numbers& numbers);

// fit_constant.cpp: in a block of one repeated value, the only error is that of rounding a unit to a half float. These
// redo such blocks with the level and scale code that make it least.
void redoConstantBlocks(const Symmetric& type, const float* values, Numbers& numbers);
void redoConstantBlocks(const Affine& type, const float* values, Numbers& numbers);

// fit_signs.cpp

/// The codes 0, 1 and 2 for -1, 0 and 1, in blocks of 256.
void ternary(Weights batch, Numbers& numbers);

/// The codes 0 and 1 for -1 and 1, in blocks of 128.
void binary(Weights batch, Numbers& numbers);

// fit_fp4.cpp: E2M1 codes. The scale codes are the stored scale bytes.
void mxfp4(Weights batch, Numbers& numbers);
void nvfp4(Weights batch, Numbers& numbers);

} // namespace ws::fit
