#include "core/edit/encode/packed_weights.h"

#include "core/codec/scaled_codes.h"
#include "core/edit/tensor_edits.h"
#include "core/formats/packed/packer.h"
#include "core/formats/packed/part_names.h"
#include "core/formats/packed/scaling.h"
#include "core/formats/packed/schemes.h"
#include "core/model/tensor_scale.h"
#include "core/naming/fused_modules.h"
#include "core/naming/paths.h"

#include <cmath>

namespace ws {
namespace {

using packed::Role;
using Style = WantedPacking::Style;

/// A packed tensor and the values that are to go into it.
struct Refill {
    TensorPtr tensor;
    TensorData values;
};

Role roleOf(const TensorPtr& part) {
    return packed::partNameOf(part->name).role;
}

bool isGlobalScale(const TensorPtr& part) {
    return roleOf(part) == Role::GlobalScale || roleOf(part) == Role::SecondScale;
}

const Coding& codingOf(const Tensor& tensor) {
    if (!tensor.packing || !tensor.packing->coding)
        throw std::logic_error("a packing that the plan should have refused");
    return *tensor.packing->coding;
}

/// The parts are in the order of their roles, which has the global scale last.
TensorData storedOuterScale(const Tensor& tensor) {
    return tensor.packing->scales.back()->data;
}

/// The power of two by which the reach of the outer scales must grow for the new values to fit.
TensorData growthFor(const std::vector<Refill>& refills, bool isAlone) {
    std::vector<TensorData> peaks;
    peaks.reserve(refills.size());
    for (const Refill& refill : refills)
        peaks.push_back(largestMagnitudeOf({refill.values}));
    return computed({1}, [refills, peaks, isAlone](uint64_t, std::span<float> growth) {
        float need = 0;
        for (size_t index = 0; index < refills.size(); ++index) {
            const Tensor& tensor = *refills[index].tensor;
            const float reach = packed::reachOf(codingOf(tensor), packed::numberIn(storedOuterScale(tensor)));
            if (!std::isnormal(reach) || reach < 0)
                fail("%1 cannot stay packed, as its scale is no positive number.", tensor.name);
            need = std::max(need, packed::numberIn(peaks[index]) / reach);
        }
        // Beyond this, the block scales of the others would underflow.
        constexpr float mostSharedGrowth = 64;
        if (!isAlone && need > mostSharedGrowth)
            fail("%1 cannot stay packed. Its new values are over %2 times as large as the global scale allows that it "
                 "shares with other weights, and a larger one would ruin those.",
                 refills.front().tensor->name, QString::number(mostSharedGrowth));
        // Clipping by this much loses less than rounding does.
        constexpr float slack = 1.03F;
        const bool fits = need <= slack && (need > 1.0F / 16 || need == 0 || !isAlone);
        growth[0] = fits ? 1 : std::exp2(std::ceil(std::log2(need / slack)));
    });
}

packed::PackedMatrix packedLike(const Tensor& tensor, const TensorData& values, const TensorData& growth) {
    const Coding& coding = codingOf(tensor);
    return packed::packMatrix(tensor.name, values, coding,
                              coding.hasOuterScale()
                                  ? std::optional(packed::withReachTimes(coding, storedOuterScale(tensor), growth))
                                  : std::nullopt);
}

/// Each part keeps its name, shape and place, and those that the values have no bearing on stay as they are.
TensorPtr withParts(const Tensor& old, const packed::PackedMatrix& matrix, const QString& change) {
    auto packing = std::make_shared<Packing>(*old.packing);
    for (TensorPtr& part : packing->parts) {
        const bool isScale = std::ranges::count(old.packing->scales, part) > 0;
        if (!isScale && &part != packing->parts.data())
            continue;
        TensorData data = !isScale              ? matrix.codes
                          : isGlobalScale(part) ? matrix.global.value_or(part->data)
                                                : matrix.scales;
        data.shape = part->data.shape;
        const TensorPtr before = std::exchange(part, withData(*part, data, change));
        std::ranges::replace(packing->scales, before, part);
    }
    auto tensor = std::make_shared<Tensor>(*withData(old, matrix.values, change));
    tensor->packing = std::move(packing);
    return tensor;
}

Type schemeOf(Coding::Codes codes) {
    constexpr std::array names{"FP8", "INT4", "NVFP4", "MXFP4"};
    return packed::schemeNamed(names[static_cast<size_t>(codes)], codes == Coding::Codes::Fp8 ? 8 : 4);
}

TensorPtr withNewParts(const Tensor& old, size_t position, packed::PackedMatrix matrix, const WantedPacking& wanted,
                       const QString& change) {
    auto tensor = std::make_shared<Tensor>(*withData(old, matrix.values, change));
    auto packing = std::make_shared<Packing>(Packing{.scheme = schemeOf(wanted.coding.codes), .coding = wanted.coding});
    const auto add = [&](Role role, TensorData data, uint64_t dataOrder) {
        packing->parts.push_back(
            std::make_shared<Tensor>(Tensor{.name = std::string(parentOf(old.name)).append(packed::suffixOf(role)),
                                            .data = std::move(data),
                                            .shard = old.shard,
                                            .dataOrder = dataOrder,
                                            .change = change,
                                            .id = packing->parts.empty() ? old.id : newTensorId()}));
        if (packed::isScale(role))
            packing->scales.push_back(packing->parts.back());
    };
    // Scales follow their codes, which have just found them. Single numbers go last, where they spoil no alignment.
    constexpr uint64_t afterStoredData = largestSize / 2;
    const uint64_t order = old.dataOrder == largestSize ? afterStoredData + 2 * position : old.dataOrder;
    if (wanted.style == Style::ComfyUi)
        matrix.scales.shape.clear();
    add(wanted.coding.codes == Coding::Codes::Fp8 ? Role::Weight : Role::PackedCodes, matrix.codes, order);
    add(Role::Scale, matrix.scales, wanted.coding.hasOneScale() ? largestSize : order + 1);
    if (matrix.global)
        add(Role::GlobalScale, *matrix.global, largestSize);
    if (wanted.coding.codes == Coding::Codes::Int4) {
        std::string sizes;
        for (const uint64_t size : matrix.values.shape)
            appendNumber(sizes, size);
        add(Role::TrueShape, inMemory({2}, findType("I64"), sizes), largestSize);
    }
    tensor->packing = std::move(packing);
    return tensor;
}

class PackedPlacer {
public:
    PackedPlacer(Model& model, const std::vector<const NewWeight*>& weights) : m_model(model) {
        for (const NewWeight* weight : weights)
            m_waiting[weight->position.value_or(0)] = weight;
    }

    void run() {
        const auto isNvfp4 = [&](size_t position) {
            const Tensor& tensor = *m_model.tensors[position];
            return m_waiting.contains(position)
                       ? wantedAt(position).coding.codes == Coding::Codes::Nvfp4
                       : tensor.packing && tensor.packing->coding && tensor.storedType()->name == "NVFP4";
        };
        for (std::vector<size_t> set : fusedSetsOf(m_model.tensors, Fusion::Possible)) {
            std::erase_if(set, std::not_fn(isNvfp4));
            place(set);
        }
        while (!m_waiting.empty())
            place({m_waiting.begin()->first});
    }

private:
    WantedPacking wantedAt(size_t position) const {
        return m_waiting.at(position)->encoded.packing.value_or(WantedPacking());
    }

    void place(std::vector<size_t> set) {
        const auto others = std::ranges::stable_partition(set, [&](size_t each) { return m_waiting.contains(each); });
        const std::span<const size_t> changed(set.begin(), others.begin());
        if (changed.empty())
            return;
        std::vector<Refill> refills;
        std::vector<TensorData> matrices;
        for (const size_t position : changed) {
            matrices.push_back(unrounded(m_waiting.at(position)->encoded.data));
            refills.push_back({m_model.tensors[position], matrices.back()});
        }
        const WantedPacking first = wantedAt(changed.front());
        const auto outer =
            first.coding.hasOuterScale() ? std::optional(packed::outerScaleFor(first.coding, matrices)) : std::nullopt;
        const TensorData growth = growthFor(refills, others.empty());
        for (size_t index = 0; index < changed.size(); ++index) {
            const size_t position = changed[index];
            const WantedPacking wanted = wantedAt(position);
            const NewWeight& weight = *m_waiting.extract(position).mapped();
            const auto& [old, values] = refills[index];
            auto tensor = std::make_shared<Tensor>(
                *(wanted.style == Style::AsBefore
                      ? withParts(*old, packedLike(*old, values, growth), weight.change)
                      : withNewParts(*old, position, packed::packMatrix(old->name, values, wanted.coding, outer),
                                     wanted, weight.change)));
            tensor->beforeBlend = weight.beforeBlend;
            m_model.tensors[position] = std::move(tensor);
        }
        for (const size_t position : others)
            follow(m_model.tensors[position], growth, refills.front().tensor->name);
    }

    /// Its codes and values stay, and unless the set's scale has to move, so do all its bytes.
    static void follow(TensorPtr& tensor, const TensorData& growth, std::string_view leader) {
        const Packing& packing = *tensor->packing;
        tensor = withParts(*tensor,
                           {packing.parts.front()->data, packed::scalesOver(packing.scales.front()->data, growth),
                            packed::withReachTimes(codingOf(*tensor), storedOuterScale(*tensor), growth), tensor->data},
                           msg("shares its global scale with %1", lastStepOf(parentOf(leader))));
    }

    Model& m_model;
    std::map<size_t, const NewWeight*> m_waiting; ///< by position
};

} // namespace

void placePacked(Model& model, const std::vector<const NewWeight*>& weights) {
    if (!weights.empty())
        PackedPlacer(model, weights).run();
}

TensorData valuesPackedLike(const Tensor& packed, const TensorData& values) {
    return packedLike(packed, values, growthFor({{std::make_shared<Tensor>(packed), values}}, true)).values;
}

TensorData sampledAsPackedLike(const Tensor& packed, const TensorData& values) {
    const TensorData growth = computed({1}, [packed, values](uint64_t, std::span<float> into) {
        constexpr uint64_t runs = 8;
        std::vector<float> run(std::min<uint64_t>(values.elements(), 1024));
        float peak = 0;
        for (uint64_t index = 0; index < runs; ++index) {
            values.readValues((values.elements() - run.size()) * index / (runs - 1), run);
            peak = std::max(peak, scaled::largestMagnitude(run));
        }
        const float need = peak / packed::reachOf(codingOf(packed), packed::numberIn(storedOuterScale(packed)));
        // More room by a power of two leaves the grid where it is.
        into[0] = 4 * std::exp2(std::ceil(std::log2(std::max(1.0F, need))));
    });
    return packedLike(packed, values, growth).values;
}

} // namespace ws
