#include "core/architectures/constraints.h"

#include "core/architectures/architecture.h"
#include "core/architectures/listing.h"

namespace ws {
namespace {

/// "attn_q" for "blk.0.attn_q.weight", and "v.blk.ln1" for "v.blk.0.ln1.bias".
std::string moduleInName(std::string_view name) {
    std::vector<std::string_view> segments = split(name, '.');
    const auto isNumber = [](std::string_view segment) {
        return segment.find_first_not_of("0123456789") == segment.npos;
    };
    std::erase_if(segments, isNumber);
    if (segments.size() > 1 && hasWord("weight bias scale input_scale", segments.back()))
        segments.pop_back();
    std::string module;
    for (const std::string_view segment : segments)
        module.append(module.empty() ? "" : ".").append(segment);
    return module.starts_with("blk.") ? module.substr(4) : module;
}

const Architecture::Constraints& constraintsOf(std::string_view name) {
    static const Architecture::Constraints unknown;
    const Architecture* architecture = findArchitecture(name);
    return architecture ? architecture->constraints : unknown;
}

Answer describedOrListed(std::string_view architecture, Answer described, Answer listing::Row::* column) {
    const listing::Row* row = listing::find(architecture);
    return described == Answer::Unknown && row ? row->*column : described;
}

} // namespace

bool isForLlamaCpp(const Model& model) {
    const Metadata& keys = model.metadata();
    const bool isTextModel = !keys.string("general.architecture").empty() && keys.find("tokenizer.ggml.model");
    return model.format == Format::Gguf && !keys.find(originKey) && (isTextModel || isProjectorFile(model));
}

bool isProjectorFile(const Model& model) {
    return model.format == Format::Gguf && model.metadata().string("general.architecture") == projectorArchitecture;
}

bool needsF32(std::string_view architecture, std::string_view tensorName, const Shape& shape) {
    const std::string module = moduleInName(tensorName);
    // Tables of integers, and a matrix of one row.
    if (hasWord("d2t ffn_gate_tid2eid ffn_gate_inp_shexp", module))
        return false;
    const bool isSideData =
        tensorName.ends_with(".bias") || tensorName.ends_with(".scale") || tensorName.ends_with(".input_scale");
    const bool isAdapter = tensorName.ends_with(".lora_a") || tensorName.ends_with(".lora_b");
    return shape.size() < 2 || isSideData ||
           (!isAdapter && (module.ends_with("_norm") || listing::isUsedAsFloats(module) ||
                           hasWord(constraintsOf(architecture).f32Modules, module)));
}

Answer takesOwnHead(std::string_view architecture) {
    return describedOrListed(architecture, constraintsOf(architecture).takesOwnHead, &listing::Row::takesOwnHead);
}

Answer tiesAbsentHead(std::string_view architecture) {
    return describedOrListed(architecture, constraintsOf(architecture).tiesAbsentHead, &listing::Row::tiesAbsentHead);
}

Answer appliesScale(std::string_view architecture, std::string_view weightName, bool hasBias) {
    if (!weightName.ends_with(".weight"))
        return Answer::Unknown;
    const Architecture::Constraints& constraints = constraintsOf(architecture);
    const std::string module = moduleInName(weightName);
    if (hasWord(constraints.scaledAfterBias, module))
        return hasBias ? Answer::No : Answer::Yes;
    return hasWord(constraints.scaled, module) ? Answer::Yes : Answer::Unknown;
}

bool appliesAdapter(std::string_view architecture, std::string_view weightName) {
    constexpr std::string_view usual =
        "token_embd output attn_q attn_k attn_v attn_qkv attn_gate attn_output ffn_gate ffn_up ffn_down ffn_gate_inp "
        "ffn_gate_exps ffn_up_exps ffn_gate_up_exps ffn_down_exps ffn_gate_shexp ffn_up_shexp ffn_down_shexp "
        "ffn_gate_inp_shexp ssm_in ssm_out ssm_alpha ssm_beta ssm_ba ssm_x ssm_dt shortconv.in_proj shortconv.out_proj "
        "inp_gate proj";
    const std::string module = moduleInName(weightName);
    return weightName.ends_with(".weight") && hasWord(usual, module) &&
           !hasWord(constraintsOf(architecture).withoutAdapters, module);
}

bool hasLearnedScale(std::string_view architecture, std::string_view weightName) {
    return hasWord(constraintsOf(architecture).learnedScales, moduleInName(weightName));
}

} // namespace ws
