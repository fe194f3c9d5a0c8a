#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace ws {

/// One thing that a converter does to some of a Hugging Face checkpoint's tensors, besides giving them their usual
/// GGUF names. Stacking experts and cutting their fused gate and up, a latent `kv_b_proj` or a video patch kernel need
/// no step, since the names on the two sides show them.
struct ConverterStep {
    enum class Kind : uint8_t {
        Rename,           ///< the module's GGUF name is `text`, and not the usual one
        SecondStack,      ///< the layers under this prefix are not those of the same number in GGUF
        PairRows,         ///< in each attention head, the rows of the two halves alternate
        UnpairRotaryRows, ///< the reverse, for a head's rotary rows, and only under M-RoPE
        SplitQkv,         ///< into queries, keys and values, which follow each other
        SplitQkvByGroup,  ///< the same, where they come in one group for each key head
        UngroupQkv,       ///< such groups are sorted into queries, keys and values within one tensor
        AlternateGateUp,  ///< the experts' gate and up are the even and odd rows, and not the halves
        FuseGatedQueries, ///< in a fused `attn_qkv`, the queries have as many rows again for their gate
        TileValueRows,    ///< the value heads of a linear attention, grouped by their key head, go round the key heads
        TileValueColumns, ///< the same in each row
        Reshape,          ///< the values keep their order, in more or fewer axes
        PixelsToKernel,   ///< a matrix over a patch's pixels, each with its channels, becomes a convolution's kernel
        DropFirstRows,    ///< at most `amount` of them
        Transpose,
        MaybeTranspose, ///< checkpoints of both orientations exist
        Shift,          ///< a weight gains `amount`
        NegativeExp,
        NormaliseColumns, ///< if the config's switch `text` is on
        Unreproduced,     ///< `text` says what the converter does; we cannot, so a cast is refused
        Uncertain         ///< `text` says what it does to some checkpoints; a cast asks
    };

    Kind kind = Kind::Rename;

    /// Words, each a GGUF module ("attn_q") or a Hugging Face one without its layer ("mlp.gate"). The latter may start
    /// or end with `*`.
    std::string_view modules;
    std::string_view text;
    float amount = 0;
    std::string_view except; ///< as `modules`

    bool concerns(std::string_view ggufModule, std::string_view module) const;
};

/// All that is done, so an empty list says that the converter was read and only renames.
using ConverterSteps = std::vector<ConverterStep>;

/// The first step of this kind that concerns the module. `steps` may be null.
const ConverterStep* findStep(const ConverterSteps* steps, ConverterStep::Kind kind, std::string_view ggufModule,
                              std::string_view module);

} // namespace ws
