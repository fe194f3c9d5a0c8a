#include "core/architectures/routing.h"

namespace ws::families {

std::vector<Setting> routingSettings(std::vector<Setting> others) {
    others.insert(others.end(), {{"leading_dense_block_count", "first_k_dense_replace"},
                                 {"expert_count", "num_local_experts n_routed_experts"},
                                 {"expert_used_count", "num_experts_per_tok"},
                                 {"expert_shared_count", "n_shared_experts"},
                                 {"expert_group_count", "n_group"},
                                 {"expert_group_used_count", "topk_group"},
                                 {"expert_feed_forward_length", "moe_intermediate_size"},
                                 {"expert_weights_scale", "routed_scaling_factor", Real}});
    return others;
}

void translateSigmoidRouting(Translation& config) {
    config.setCount("expert_gating_func", 2);
    config.setFlag("~has_routing_bias", true);
    config.setFlag("expert_weights_norm", config.flag("norm_topk_prob"));
    config.assume({"scoring_func", "sigmoid"});
}

Rows routedAndSharedExperts() {
    const Size shared = [](const LayerSettings& model) {
        return model.count("expert_shared_count") * expertFeedForward(model);
    };
    const Place biased = where(isSet("~has_routing_bias"), expertLayer, Optional);
    return routedExperts() + sharedExperts("mlp.shared_experts", shared) +
           Rows{parameter(biased, "exp_probs_b.bias", "mlp.gate.e_score_correction_bias", {experts})};
}

} // namespace ws::families
