#include "core/audit/lost_tensors.h"

#include "core/audit/layer_runs.h"
#include "core/formats/packed/part_names.h"

#include <set>

namespace ws {
namespace {

/// The families and sizes of the tensors that only the checkpoint has.
std::set<std::pair<Family, uint64_t>> unpairedSizes(const Checkpoint& checkpoint, const Pairing& pairing) {
    std::set<std::pair<Family, uint64_t>> sizes;
    for (const TensorPair& pair : pairing.pairs) {
        if (pair.likeness == Likeness::Added && !pair.sides && !isExempt(pair.name()))
            sizes.emplace(checkpoint.identities[pair.position].family, pair.tensor->data.elements());
    }
    return sizes;
}

} // namespace

bool isExempt(std::string_view name) {
    constexpr std::array endings{".inv_freq",
                                 ".position_ids",
                                 ".attn.bias",
                                 ".masked_bias",
                                 ".num_batches_tracked",
                                 ".k_scale",
                                 ".v_scale",
                                 ".q_scale",
                                 ".kv_scale",
                                 ".input_scale",
                                 "token_embd.img_break",
                                 "rope_freqs.weight",
                                 "rope_factors_long.weight",
                                 "rope_factors_short.weight"};
    return std::ranges::any_of(endings, [name](std::string_view ending) { return name.ends_with(ending); });
}

std::vector<ReferenceCheck::Lost> listLost(const Checkpoint& checkpoint, const Checkpoint& reference,
                                           const Pairing& pairing) {
    std::unordered_map<const Tensor*, const Identity*> identities;
    for (size_t position = 0; position < reference.identities.size(); ++position)
        identities[&reference.tensor(position)] = &reference.identities[position];
    std::set<Family> families;
    for (const Identity& identity : checkpoint.identities)
        families.insert(identity.family);
    const bool crossesFormats = checkpoint.model->format != reference.model->format;
    const bool isTied = !checkpoint.tying.head && reference.tying.isTied != Answer::No;
    const auto unpaired = unpairedSizes(checkpoint, pairing);
    std::vector<ReferenceCheck::Lost> lost;
    for (const TensorPair& pair : pairing.pairs) {
        if (pair.tensor || isExempt(pair.name()))
            continue;
        if (pair.isSideData && packed::partNameOf(pair.name()).role == packed::Role::Input)
            continue;
        const Identity& identity =
            pair.isSideData ? checkpoint.identities[pair.position] : *identities.at(pair.references.front().get());
        if ((identity.isHead() && isTied) || rules::isUnusedKeyOrValue(checkpoint, identity) ||
            (isProjectorFile(*checkpoint.model) && !isTower(identity.family)))
            continue;
        const bool hasNoNameThere = crossesFormats && identity.role.empty() &&
                                    (families.contains(identity.family) || identity.family == Family::Other);
        const bool mayBeRenamed = unpaired.contains({identity.family, pair.references.front()->data.elements()});
        lost.push_back(
            {pair.name(), identity.family, pair.likeness == Likeness::Missing && !hasNoNameThere && !mayBeRenamed});
    }
    return lost;
}

} // namespace ws
