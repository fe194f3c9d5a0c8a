#pragma once

#include "core/architectures/architecture.h"

/// The common case, and the words in which the files of families/ say how they differ from it.
namespace ws::families {

using Step = ConverterStep;
using Steps = ConverterSteps;

using enum Step::Kind;
using enum OutlineRow::Place;
using enum OutlineRow::Presence;
using enum OutlineRow::Size;

/// For an architecture whose converter changes no values.
inline const Steps onlyRenames;

/// transformers rotates the two halves of a head against each other, and llama.cpp in these models neighbouring rows.
constexpr Step pairedQueriesAndKeys{PairRows, "attn_q attn_k"};

/// For models that multiply by 1 plus a norm's weight.
constexpr Step normsPlusOne{.kind = Shift, .modules = "*norm", .amount = 1};

/// Usually this norm comes before the feed-forward network, and is `ffn_norm`.
constexpr Step ownAttentionNorm{Rename, "post_attention_layernorm", "post_attention_norm"};

/// State-space models store the logarithm of a decay rate, and GGUF the rate.
constexpr Step decayRate{NegativeExp, "ssm_a"};

/// Applied by b9222 and later, as tests/peers/test_tensor_scales.py sees.
constexpr std::string_view headAndAttention = "output attn_q attn_k attn_v attn_output";

/// The settings of a decoder with rotary attention and RMS norms, with `others` added or in place of the same key.
std::vector<Setting> decoderSettings(const std::vector<Setting>& others = {});

/// The modules of a dense decoder with gated feed-forward networks, with `others` added or in place of the same GGUF
/// name, and less the GGUF names `without`.
Outline decoderOutline(const std::vector<OutlineRow>& others = {}, std::string_view without = {});

} // namespace ws::families
