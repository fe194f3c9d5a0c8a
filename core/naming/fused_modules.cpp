#include "core/naming/fused_modules.h"

#include "core/base/text.h"
#include "core/naming/paths.h"

#include <array>
#include <map>

namespace ws {
namespace {

struct FusedKind {
    std::string_view always;
    std::string_view sometimes;
};

// From the `packed_modules_mapping`s of vLLM 0.36. A module joins the first kind of which it has a certain sibling.
constexpr auto fusedKinds = std::to_array<FusedKind>({
    {"q_a_proj kv_a_proj_with_mqa", "g_proj kv_proj"},
    {"wq_a wkv wkv_a_with_mqa"},
    {"q_proj k_proj v_proj", "g_proj b_proj f_a_proj g_a_proj output_gate_proj"},
    {"wq wk wv"},
    {"", "query key value"},
    {"", "key_proj value_proj"},
    {"", "wq_du wk_dv wv_dv wr_du"},
    {"in_proj_qkv in_proj_z"},
    {"in_proj_b in_proj_a"},
    {"gate_proj up_proj", "dense_h_to_4h"},
    {"w1 w3"},
    {"", "c_fc_0 c_fc_1"},
    {"", "fc1 fc3"},
});

} // namespace

std::vector<std::vector<size_t>> fusedSetsOf(const std::vector<TensorPtr>& tensors, Fusion fusion) {
    const auto moduleOf = [&](size_t position) { return lastStepOf(parentOf(tensors[position]->name)); };
    std::map<std::string_view, std::vector<size_t>> byParent;
    for (size_t position = 0; position < tensors.size(); ++position) {
        const std::string_view parent = parentOf(parentOf(tensors[position]->name));
        // These queries come from another input than their keys and values.
        const bool standsAlone =
            moduleOf(position) == "q_proj" && (parent.ends_with("cross_attn") || parent.ends_with("encoder_attn"));
        if (tensors[position]->name.ends_with(".weight") && !standsAlone)
            byParent[parent].push_back(position);
    }
    std::vector<std::vector<size_t>> sets;
    for (auto& [parent, siblings] : byParent) {
        for (const FusedKind& kind : fusedKinds) {
            const auto isCertain = [&](size_t position) { return hasWord(kind.always, moduleOf(position)); };
            const auto isMember = [&](size_t position) {
                return isCertain(position) ||
                       (fusion == Fusion::Possible && hasWord(kind.sometimes, moduleOf(position)));
            };
            std::vector<size_t> members;
            std::ranges::copy_if(siblings, std::back_inserter(members), isMember);
            if (members.size() < 2 || (!kind.always.empty() && std::ranges::none_of(members, isCertain)))
                continue;
            std::erase_if(siblings, isMember);
            sets.push_back(std::move(members));
        }
    }
    return sets;
}

} // namespace ws
