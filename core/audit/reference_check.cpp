#include "core/audit/reference_check.h"

#include "core/analysis/comparison.h"
#include "core/analysis/same_bytes.h"
#include "core/audit/tile_walk.h"
#include "core/base/scratch.h"

#include <set>

namespace ws {
namespace {

using Kind = Standing::Kind;

/// Tensors that loaders compute for themselves, or that only a quantization has.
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
                                 "rope_freqs.weight",
                                 "rope_factors_long.weight",
                                 "rope_factors_short.weight"};
    return std::ranges::any_of(endings, [name](std::string_view ending) { return name.ends_with(ending); });
}

struct TileResult {
    ErrorStats error;
    bool isRounded = true;
    bool wasSkipped = false; ///< its bytes are equal, so its values were not added up

    void add(const TileResult& other) {
        error.add(other.error);
        isRounded = isRounded && other.isRounded;
        wasSkipped = wasSkipped || other.wasSkipped;
    }
};

bool isRoundingOf(Type type, std::span<const float> values, std::span<float> reference) {
    const Scratch<uint8_t> stored(storedBytes(type, reference.size()));
    type->encode({reference.data()}, stored.data(), reference.size());
    type->decode(stored.data(), reference.data(), reference.size());
    const ErrorStats rest = errorOf(values, reference, Detail::Figures);
    return rest.unequal == 0;
}

TileResult compareTile(const TensorPair& pair, const TensorPair::Sides& sides, Tile tile) {
    const Type type = pair.tensor->storedType();
    if (type == sides.values.type && type == sides.reference.type &&
        haveSameBytesIn(sides.values, sides.reference, storedBytes(type, tile.first), storedBytes(type, tile.count)))
        return {ErrorStats::none(tile.count), true, true};
    const Scratch<float> values(tile.count);
    const Scratch<float> reference(tile.count);
    sides.values.readValues(tile.first, values.span());
    sides.reference.readValues(tile.first, reference.span());
    TileResult result{errorOf(values.span(), reference.span(), Detail::Figures)};
    const bool canRound = type == types::f16 || type == types::bf16;
    result.isRounded = result.error.unequal == 0 || (canRound && result.error.unequalNonFinite == 0 &&
                                                     isRoundingOf(type, values.span(), reference.span()));
    return result;
}

class Checker {
public:
    Checker(const Checkpoint& checkpoint, const CheckpointPtr& reference)
        : m_checkpoint(checkpoint),
          m_reference(*reference),
          m_pairing(pairTensors(checkpoint.model, reference->model)) {
        m_check = {.reference = reference,
                   .standings = std::vector<Standing>(checkpoint.identities.size()),
                   .notices = m_pairing.notices};
    }

    ReferenceCheck run(const Job& job) {
        std::vector<const TensorPair*> tiled;
        std::vector<uint64_t> sizes;
        for (const TensorPair& pair : m_pairing.pairs) {
            if (!pair.tensor || isExempt(pair.name()))
                continue;
            if (pair.likeness == Likeness::Pending && pair.sides && pair.sides->areDecodable &&
                pair.sides->values.type->holdsWeights() && !isWide(pair.sides->values.type)) {
                tiled.push_back(&pair);
                sizes.push_back(workOf(pair));
            } else {
                job.progress->total += workOf(pair);
                recordCompared(pair, comparePair(pair, job));
            }
        }
        const std::vector<Result<TileResult>> results = sumOverTiles(
            sizes, job, [&](size_t item, Tile tile) { return compareTile(*tiled[item], *tiled[item]->sides, tile); });
        for (size_t item = 0; item < tiled.size(); ++item) {
            if (results[item])
                recordTiled(*tiled[item], *results[item], job);
            else
                m_check.standings[tiled[item]->position] = {.kind = Kind::Unreadable,
                                                            .note = results[item].error().message()};
        }
        listLost();
        m_checkpoint.model->verifyUnchanged();
        m_reference.model->verifyUnchanged();
        return std::move(m_check);
    }

private:
    void recordTiled(const TensorPair& pair, const TileResult& result, const Job& job) {
        Standing& standing = m_check.standings[pair.position];
        standing.kind = result.error.unequal == 0 ? Kind::Identical : result.isRounded ? Kind::Rounded : Kind::Differs;
        if (standing.kind != Kind::Differs)
            return;
        standing.error = result.error;
        if (result.wasSkipped && pair.sides) {
            job.progress->total += workOf(pair);
            standing.error =
                measureError(pair.sides->values, pair.sides->reference, Extent::Whole, Detail::Figures, job);
        }
    }

    void recordCompared(const TensorPair& pair, const PairResult& result) {
        Standing& standing = m_check.standings[pair.position];
        // A head that took over from tied embeddings has figures without having a counterpart.
        const bool isMeasured = result.likeness == Likeness::Added && result.error;
        const bool isSame = result.likeness == Likeness::Identical || (isMeasured && result.error->unequal == 0);
        // The converter pads or cuts the rows of a vocabulary.
        const bool isResized = result.likeness == Likeness::ShapeDiffers && pair.isVocabulary && result.error &&
                               m_checkpoint.model->format != m_reference.model->format;
        standing.error = result.error.value_or(ErrorStats());
        standing.note = pair.note;
        if (isSame || (isResized && standing.error.unequal == 0)) {
            standing.kind = Kind::Identical;
        } else if (result.likeness == Likeness::Different || isMeasured || isResized) {
            standing.kind = Kind::Differs;
        } else {
            standing.kind = result.likeness == Likeness::ShapeDiffers ? Kind::ShapeDiffers : Kind::NotCompared;
            if (result.likeness == Likeness::Added) {
                standing.note = msg("no counterpart can be named in the reference");
                m_unpaired.emplace(m_checkpoint.identities[pair.position].family, pair.tensor->data.elements());
            }
        }
    }

    void listLost() {
        std::unordered_map<const Tensor*, const Identity*> identities;
        for (size_t position = 0; position < m_reference.identities.size(); ++position)
            identities[&m_reference.tensor(position)] = &m_reference.identities[position];
        std::set<Family> families;
        for (const Identity& identity : m_checkpoint.identities)
            families.insert(identity.family);
        const bool crossesFormats = m_checkpoint.model->format != m_reference.model->format;
        const bool isTied = !m_checkpoint.tying.head && m_reference.tying.isTied != Answer::No;
        for (const TensorPair& pair : m_pairing.pairs) {
            if (pair.tensor || isExempt(pair.name()))
                continue;
            const Identity& identity = *identities.at(pair.references.front().get());
            if ((identity.isHead() && isTied) || (isProjectorFile(*m_checkpoint.model) && !isTower(identity.family)))
                continue;
            const bool hasNoNameThere = crossesFormats && identity.role.empty() &&
                                        (families.contains(identity.family) || identity.family == Family::Other);
            const bool mayBeRenamed = m_unpaired.contains({identity.family, pair.references.front()->data.elements()});
            m_check.lost.push_back(
                {pair.name(), identity.family, pair.likeness == Likeness::Missing && !hasNoNameThere && !mayBeRenamed});
        }
    }

    const Checkpoint& m_checkpoint;
    const Checkpoint& m_reference;
    Pairing m_pairing;
    ReferenceCheck m_check;
    std::set<std::pair<Family, uint64_t>> m_unpaired; ///< the sizes of tensors that only the checkpoint has
};

} // namespace

ReferenceCheck checkAgainst(const Checkpoint& checkpoint, const CheckpointPtr& reference, const Job& job) {
    return Checker(checkpoint, reference).run(job);
}

} // namespace ws
