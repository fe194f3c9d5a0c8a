#pragma once

#include "core/architectures/rope.h"

/// The common case, and the words in which the files of families/ say how they differ from it.
namespace ws::families {

using Step = ConverterStep;
using Steps = ConverterSteps;
using Rows = std::vector<OutlineRow>;
using Place = OutlineRow::Place;
using Size = OutlineRow::Size;

using enum Step::Kind;
using enum Setting::Kind;
using enum OutlineRow::Presence;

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

/// Modules whose `.scale` b9222 and later apply in many architectures, as the peer tests see.
constexpr std::string_view headAndAttention = "output attn_q attn_k attn_v attn_output";

// The sizes of a decoder.
uint64_t vocabulary(const LayerSettings& model);
uint64_t width(const LayerSettings& model);
uint64_t heads(const LayerSettings& model);
uint64_t head(const LayerSettings& model);
uint64_t queries(const LayerSettings& model);
uint64_t keys(const LayerSettings& model);
uint64_t queriesKeysValues(const LayerSettings& model);
uint64_t frequencies(const LayerSettings& model);
uint64_t feedForward(const LayerSettings& model);
uint64_t experts(const LayerSettings& model);
uint64_t expertFeedForward(const LayerSettings& model);

Size setting(std::string_view key);
Size fixed(uint64_t size);
Size times(const Size& a, const Size& b);

using Condition = std::function<bool(const LayerSettings&)>;
Condition isSet(std::string_view key);

/// Whether the layer has experts in place of one feed-forward network.
bool isSparse(const LayerSettings& model);

inline const Place outside{Place::Kind::Outside};
inline const Place layer{Place::Kind::Layer};

/// The place, where the condition holds. Elsewhere the tensor is as `otherwise` says.
Place where(const Condition& condition, const Place& place = layer, OutlineRow::Presence otherwise = Never);

inline const Place denseLayer = where(std::not_fn(isSparse));
inline const Place expertLayer = where(isSparse);
inline const Place mtpLayer = where(&LayerSettings::isMtp);

/// A tensor that is no module's weight or bias, by its whole names.
OutlineRow parameter(const Place& place, std::string gguf, std::string huggingFace, std::vector<Size> shape);

Rows operator+(Rows rows, const Rows& more);

Rows headNorms(const Place& place = layer);

/// The router `mlp.gate` and the experts `mlp.experts.#`.
Rows routedExperts();

/// Experts that every token passes through, as one network under `module`.
Rows sharedExperts(const std::string& module, const Size& length);

/// What only a layer that predicts further tokens has. `saved` names its projection and its three norms.
Rows mtpModules(std::string_view saved);

/// The settings of a decoder with rotary attention and RMS norms, with `others` added or in place of the same key, and
/// less the keys `without`.
std::vector<Setting> decoderSettings(const std::vector<Setting>& others = {}, std::string_view without = {});

/// What llama.cpp takes for granted in such a decoder, and `others`.
std::vector<Assumption> decoderAssumptions(std::vector<Assumption> others = {});

/// The rest of its settings, where all of a head turns.
void translateDecoder(Translation& config);

/// Throws unless the heads together are as wide as the model, which llama.cpp takes for granted in some architectures.
void requireUsualHeads(const Translation& config);

/// Says so if the config limits attention to a window that llama.cpp does not apply.
void noteIgnoredWindow(Translation& config);

/// The modules of a dense decoder with gated feed-forward networks, with `others` added or in place of the same GGUF
/// name, and less the GGUF names `without`.
Outline decoderOutline(const Rows& others = {}, std::string_view without = {});

} // namespace ws::families
