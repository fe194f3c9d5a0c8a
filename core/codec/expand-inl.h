// Decoding a block type: its own code unpacks bytes into codes and scales, and a vector kernel multiplies them. Both
// are inlined into one loop, so that a block is unpacked while the values of the one before are still being stored.

#if defined(WS_EXPAND_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WS_EXPAND_INL_H
#undef WS_EXPAND_INL_H
#else
#define WS_EXPAND_INL_H
#endif

#include "core/codec/blocks.h"
#include "core/codec/kernels.h"
#include "core/codec/lanes-inl.h"

/// Defines `decode::name` as a call of the best instruction set's `name`.
#define WS_DISPATCH_DECODER(name)                                                                                      \
    HWY_EXPORT(name);                                                                                                  \
    void decode::name(const uint8_t* blocks, float* values, size_t blockCount) {                                       \
        HWY_DYNAMIC_DISPATCH(name)(blocks, values, blockCount);                                                        \
    }

HWY_BEFORE_NAMESPACE();
namespace ws::HWY_NAMESPACE {

/// What the codes of a type mean.
struct Levels {
    float zeroCode = 0;                 ///< a code is a signed byte, and its level is that less this
    const NibbleTable* table = nullptr; ///< or it is an index into this
    bool hasOffsets = false;
};

/// Value i is `scale × level(codes[i]) − offset`, with the scale and offset of its sub-block.
template <size_t Size, size_t SubBlocks = 1>
struct Unpacked {
    static constexpr size_t size = Size;

    alignas(64) std::array<uint8_t, Size> codes;
    std::array<float, SubBlocks> scales;
    std::array<float, SubBlocks> offsets;

    HWY_INLINE void expand(const Levels levels, float* __restrict values) const {
        const hn::Rebind<int8_t, Floats> signedCodes;
        const auto* from = reinterpret_cast<const int8_t*>(codes.data());
#pragma GCC unroll 32
        for (size_t i = 0; i < Size; i += lanes) {
            if (i % floatsInCacheLine == 0)
                prefetchOutput(values + i);
            const WordVector code = hn::PromoteTo(Words(), hn::LoadU(signedCodes, from + i));
            const FloatVector level =
                levels.table ? lookUp(*levels.table, code) : hn::ConvertTo(Floats(), code) - all(levels.zeroCode);
            const size_t sub = i / (Size / SubBlocks);
            const FloatVector scaled = all(scales[sub]) * level;
            storeLanes(levels.hasOffsets ? scaled - all(offsets[sub]) : scaled, values + i);
        }
    }
};

template <typename Block, size_t BlockBytes, typename Unpack>
HWY_INLINE void decodeWith(const Levels levels, const uint8_t* blocks, float* values, size_t blockCount,
                           Unpack unpack) {
    for (size_t i = 0; i < blockCount; ++i) {
        Block unpacked;
        unpack(blocks + i * BlockBytes, unpacked);
        unpacked.expand(levels, values + i * Block::size);
    }
}

} // namespace ws::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
