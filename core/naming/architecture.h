#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace ws {

/// What llama.cpp's converter does to a family of models, and what its loader accepts.
struct Architecture {
    /// The order of query and key rows in GGUF, against Hugging Face's.
    enum class QkRows : uint8_t { Unknown, Same, Permuted, ReversedUnderMRope };
    enum class NormShift : uint8_t { None, One, Plamo };
    enum class FusedQkv : uint8_t { Unknown, Kept, SplitInOrder, SplitByGroup };

    /// How Hugging Face stores all experts in one tensor: [E, out, in] or [E, in, out].
    enum class Experts : uint8_t { OutputsFirst, InputsFirst, InputsFirstInterleaved, Either };
    enum class Regrouped : uint8_t { Nothing, LinearAttentionInputs, AllLinearAttention };
    enum class AddedHead : uint8_t { Loads, BreaksGguf, HasNoUse };

    std::string_view names;   ///< values of `general.architecture`, separated by spaces
    std::string_view aliases; ///< `model_type`s that become the first name and are not just respelled
    QkRows qkRows = QkRows::Unknown;
    NormShift normShift = NormShift::None;
    std::string_view postAttentionNorm = "ffn_norm"; ///< what `post_attention_layernorm` becomes
    FusedQkv fusedQkv = FusedQkv::Unknown;
    Experts experts = Experts::OutputsFirst;
    Regrouped regrouped = Regrouped::Nothing;
    AddedHead addedHead = AddedHead::Loads;
    bool hasConv1dLinears = false; ///< `c_attn`, `c_fc` and `c_proj` are stored [in, out]
    bool permutesQkNorms = false;
};

/// The row for a GGUF architecture name, or null.
const Architecture* findArchitecture(std::string_view name);

/// The GGUF name for a Hugging Face `model_type` or a GGUF name. One that we do not know comes back as it is.
std::string architectureName(std::string_view modelType);

/// Whether two such names show that their models are of different kinds. Case, `_` and `-` do not count, and an empty
/// name shows nothing.
bool architecturesDiffer(std::string_view a, std::string_view b);

} // namespace ws
