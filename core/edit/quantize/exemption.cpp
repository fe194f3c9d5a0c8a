#include "core/edit/quantize/exemption.h"

#include "core/architectures/constraints.h"
#include "core/base/bounded_regex.h"
#include "core/edit/cast/voice.h"

namespace ws {
namespace {

// Pieces of the names of matrices that are tiny, or that runtimes add, index or convolve with and so need as floats.
constexpr std::string_view delicateNames =
    "position_embd pos_embd pos_embed token_types class_embd patch_embd patch_merger rel_pos attn_rel_b conv1d conv2d "
    "shortconv.conv. altup laurel per_layer_model_proj mm.input_projection sam.neck. sam.net_ time_mix_first. "
    "time_mix_w0. time_mix_w1. time_mix_w2. time_mix_v0. time_mix_v1. time_mix_v2. time_mix_a0. time_mix_a1. "
    "time_mix_a2. time_mix_g1. time_mix_g2. time_mix_decay_w1. time_mix_decay_w2. time_mix_lerp_fused. "
    "engram_gate. conv_dw a.gen.wav.quant. indexer.k_proj. indexer.q_proj. a.rvq.codebook mm.a.code_embd";

bool isDelicate(const Tensor& tensor, const ModelFacts& facts) {
    const size_t rank = tensor.data.shape.size();
    return !tensor.name.ends_with("weight") || rank > 3 || (rank == 3 && tensor.name.contains("conv")) ||
           hasPiece(delicateNames, tensor.name) || needsF32(facts.architecture, tensor.name, tensor.data.shape) ||
           (facts.rules && hasPiece(facts.rules->constraints.unquantized, tensor.name));
}

} // namespace

Exemption exemptionOf(const Tensor& tensor, const Identity& identity, const ModelFacts& facts) {
    if (!tensor.data.type->holdsWeights() || !tensor.whyUnusable().isEmpty() || tensor.name == deltaMarkerName ||
        tensor.data.elements() == 0)
        return Exemption::NoWeights;
    if (squeezed(tensor.data.shape).size() < 2 || identity.family == Family::Norms ||
        tensor.name.ends_with("_norm.weight"))
        return Exemption::Vector;
    if (isDelicate(tensor, facts))
        return Exemption::Delicate;
    if (identity.family == Family::Router || identity.role.starts_with("ffn_gate_inp"))
        return Exemption::Router;
    return identity.tower == Tower::Text || identity.tower == Tower::Mtp ? Exemption::None : Exemption::Tower;
}

RuleReach reachOf(const TypeRule& rule, const Model& model, std::span<const Exemption> exemptions) {
    const BoundedRegex pattern(rule.pattern);
    if (!pattern.fault().isEmpty())
        fail("The rule \"%1\" is no regular expression: %2.", rule.pattern, pattern.fault());
    std::vector<size_t> matched;
    Exemption least = Exemption::NoWeights;
    for (size_t position = 0; position < exemptions.size(); ++position) {
        if (exemptions[position] != Exemption::NoWeights &&
            pattern.isFoundIn(QString::fromStdString(model.tensors[position]->name))) {
            matched.push_back(position);
            least = std::min(least, exemptions[position]);
        }
    }
    if (matched.empty())
        fail("The rule \"%1\" matches no tensor in %2 that can be converted.", rule.pattern, model.label());
    RuleReach reach;
    for (const size_t position : matched) {
        if (exemptions[position] == least || !rule.type)
            reach.taken.push_back(position);
        else if (exemptions[position] != Exemption::Vector)
            reach.passedOver.push_back(position);
    }
    return reach;
}

std::vector<std::pair<size_t, Type>> chosenByHand(const QuantRecipe& recipe, const Model& model,
                                                  std::span<const Exemption> exemptions, GroupedMessages& errors) {
    const NameIndex names = indexByName(model.tensors);
    std::vector<std::pair<size_t, Type>> chosen;
    for (const auto& [name, type] : recipe.tensors) {
        const auto found = names.find(name);
        if (found == names.end())
            errors.add(msg("The recipe names tensors that %1 lacks", model.label()), name);
        else if (exemptions[found->second] == Exemption::NoWeights && type)
            errors.add(msg(recipe.scheme ? "The recipe names tensors that cannot be packed"
                                         : "The recipe names tensors that cannot be converted"),
                       name);
        else
            chosen.emplace_back(found->second, type);
    }
    return chosen;
}

QString passedOverNotice(const TypeRule& rule) {
    return msg("The rule \"%1\" also matches these, which stay as they are unless a rule names only them",
               rule.pattern);
}

QString idleRuleNotice(const TypeRule& rule) {
    return msg("The rule \"%1\" has no effect, as earlier choices decide all that it matches.", rule.pattern);
}

QString exemptionText(Exemption exemption) {
    constexpr std::array texts{"",
                               "kept: tower or projector",
                               "kept: MTP layer",
                               "kept: router",
                               "kept: embeddings or head",
                               "kept: no ordinary weight",
                               "kept: norm or bias",
                               "kept: cannot be converted"};
    return msg(texts[static_cast<size_t>(exemption)]);
}

} // namespace ws
