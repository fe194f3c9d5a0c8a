#pragma once

#include "core/base/grouped_messages.h"
#include "core/edit/quantize/quant_recipe.h"
#include "core/naming/identity.h"

namespace ws {

/// Why a preset leaves a tensor alone. The later the reason, the more pointedly a rule must ask to overrule it.
enum class Exemption : uint8_t { None, Tower, Mtp, Router, Vocabulary, Delicate, Vector, NoWeights };

Exemption exemptionOf(const Tensor& tensor, const Identity& identity, const ModelFacts& facts);

/// The tensors that a rule finds. It takes the least guarded kind of them: `ffn_gate` spares the routers, and
/// `ffn_gate_inp` means them.
struct RuleReach {
    std::vector<size_t> taken;
    std::vector<size_t> passedOver; ///< without the vectors, which nobody means
};

/// `exemptions` has one for each tensor. Throws if the rule is faulty or finds nothing.
RuleReach reachOf(const TypeRule& rule, const Model& model, std::span<const Exemption> exemptions);

/// The position and the type of each tensor that the recipe names. A name that will not do goes into `errors`.
std::vector<std::pair<size_t, Type>> chosenByHand(const QuantRecipe& recipe, const Model& model,
                                                  std::span<const Exemption> exemptions, GroupedMessages& errors);

/// The start of a notice that goes on with the names of RuleReach::passedOver.
QString passedOverNotice(const TypeRule& rule);

/// For a rule that finds every tensor decided.
QString idleRuleNotice(const TypeRule& rule);

/// "a norm or bias", for the plan.
QString exemptionText(Exemption exemption);

} // namespace ws
