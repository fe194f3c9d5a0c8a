#pragma once

#include "core/formats/packed/pattern_list.h"
#include "core/model/model.h"

namespace ws {

enum class Method : uint8_t { CompressedTensors, ModelOpt, BlockFp8, Mxfp4, Gptq, Awq, Bitsandbytes, Mlx, Unknown };

/// How weights, activations or the KV cache are quantized. 0 or empty is "not said".
struct NumberFormat {
    uint64_t bits = 0;
    bool isFloat = false;
    std::string strategy; ///< tensor, channel, token, group, tensor_group or block
    uint64_t groupSize = 0;
    uint64_t blockRows = 0;
    uint64_t blockColumns = 0;
    std::optional<bool> isSymmetric;
    std::string dynamic;        ///< "true" or "local"; empty if the scales are stored
    bool ordersColumns = false; ///< by their activations, so that the columns of a group are not adjacent
};

struct QuantGroup {
    std::string name;
    std::string scheme;  ///< "NVFP4", "INT4"
    PatternList targets; ///< empty where the method implies them
    std::optional<NumberFormat> weights;
    std::optional<NumberFormat> inputs; ///< absent for weight-only
    std::optional<NumberFormat> outputs;
    std::string format; ///< its own, or else the quantization config's
};

/// What a checkpoint says about its own quantization, in one form for every method.
struct QuantConfig {
    Method method = Method::Unknown;
    std::string methodName; ///< as the config spells it
    std::string format;
    std::string status;
    std::string producer;
    std::string expertType; ///< `expert_dtype`, which stands beside a quantization config of the method `fp8`
    std::vector<QuantGroup> groups;
    PatternList ignored;

    /// The same list as other loaders read it, where they differ: transformers 5, or for ModelOpt any but vLLM.
    std::optional<PatternList> ignoredByOthers;

    std::optional<NumberFormat> kvCache;
    bool isForTextOnly = false; ///< it stands in `text_config`

    JsonPtr document;
    Json settings; ///< the object in `document` that it was read from, for what only one method has

    PatternList allTargets;             ///< those of every group
    std::vector<size_t> groupOfTarget;  ///< for each of allTargets
    std::optional<size_t> impliedGroup; ///< the group of a module that no pattern targets

    // These throw UndecidedPattern if the answer depends on a pattern that cannot be evaluated.

    /// The group that targets a module, whether or not it is ignored. Null if there is none.
    const QuantGroup* groupFor(const Module& module) const;
    bool isIgnoredByAnyLoader(const Module& module) const;
    bool isIgnoredByEveryLoader(const Module& module) const;
};

/// From config.json, hf_quant_config.json or quantize_config.json. Nothing if they name no quantization. Throws if
/// one of the last two cannot be read, or a limit is passed. A pipeline's component has such files of its own, and
/// throws for any of them.
std::optional<QuantConfig> quantConfigOf(const Model& model, std::string_view component = {});

} // namespace ws
