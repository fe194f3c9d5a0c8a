#pragma once

#include "core/codec/type.h"

/// The kernels that the type table points to. Everything else reaches them through a Type.
namespace ws {

namespace decode {
Decoder f16, bf16;                                                    // plain_floats.cpp
Decoder f64, f32, i64, u64, i32, u32, i16, u16, i8, u8, boolean;      // decode_scalar.cpp
Decoder f8e4m3, f8e5m2, f8e4m3fnuz, f8e5m2fnuz, f8e8m0;               // decode_small_floats.cpp
Decoder f4, mxfp4, nvfp4;                                             // decode_small_floats.cpp
Decoder q8Zero, q8One, q5Zero, q5One, q4Zero, q4One, q2Zero, q1Zero;  // decode_blocks.cpp
Decoder q8K, q6K, q5K, q4K, q3K, q2K, tq2Zero, tq1Zero, iq4Nl, iq4Xs; // decode_blocks.cpp
Decoder iq3S, iq3Xxs, iq2S, iq2Xs, iq2Xxs, iq1M, iq1S;                // decode_codebooks.cpp
} // namespace decode

namespace encode {
Encoder f64, f32, f16, bf16; // plain_floats.cpp

// encode_blocks.cpp
Encoder q8Zero, q8One, q5Zero, q5One, q4Zero, q4One, q1Zero;
Encoder q8K, q6K, q5K, q4K, q3K, q2K, tq2Zero, tq1Zero;
Encoder iq4Nl, iq4Xs, mxfp4, nvfp4;

Encoder iq3S, iq3Xxs, iq2S, iq2Xs, iq2Xxs, iq1M, iq1S; // encode_codebooks.cpp
} // namespace encode

/// How many of `values` the encoder of `type` cannot store. A float type keeps NaN and infinity; a block type cannot.
size_t countUnfit(Type type, std::span<const float> values);

} // namespace ws
