#include "core/formats/packed/layout.h"
#include "core/model/arithmetic.h"
#include "core/model/stripes.h"

/// Experts that were quantized one by one and then stacked, part by part. Gate and up may also have been joined, along
/// the first axis that each part had. So a stack is a run of matrices, each in one of the other layouts.
namespace ws::packed {
namespace {

using enum Role;

constexpr uint64_t mostExperts = 1 << 16;

class Stack {
public:
    Stack(std::string_view module, std::vector<TensorPtr> parts, Settings settings)
        : m_module(module), m_parts(std::move(parts)), m_settings(std::move(settings)) {}

    uint64_t experts() const { return m_parts.front()->data.shape.front(); }

    bool hasEvenParts() const {
        return std::ranges::all_of(
            m_parts, [](const TensorPtr& part) { return part->data.shape.size() > 1 && part->data.shape[1] % 2 == 0; });
    }

    /// The layout of a matrix, where each expert has `perExpert` of them, and its fault.
    std::pair<Layout, QString> matrix(uint64_t index, uint64_t perExpert) const {
        std::vector<TensorPtr> pieces;
        pieces.reserve(m_parts.size());
        StoredWeight weight(m_module);
        for (const TensorPtr& part : m_parts) {
            Shape shape(part->data.shape.begin() + 1, part->data.shape.end());
            if (!shape.empty())
                shape.front() /= perExpert;
            const uint64_t count = elementCount(shape);
            auto piece = std::make_shared<Tensor>(*part);
            piece->data = taken(part->data, {.first = index * count, .count = count}, std::move(shape));
            weight.add(partNameOf(part->name), pieces.emplace_back(std::move(piece)));
        }
        Layout layout = readLayout(weight, m_settings);
        return {std::move(layout), weight.fault()};
    }

    TensorData values(const Shape& shape, uint64_t perExpert) const {
        const uint64_t size = elementCount(shape) / (experts() * perExpert);
        std::vector<TensorData> matrices;
        for (uint64_t index = 0; index < experts() * perExpert; ++index) {
            throwIfJobStopped();
            const auto [layout, fault] = matrix(index, perExpert);
            if (!fault.isEmpty() || !layout.values || !layout.shape || elementCount(*layout.shape) != size)
                fail("its expert %1 is not packed as the first is", index / perExpert);
            matrices.push_back(layout.values());
        }
        return computed(shape, [size, matrices = std::move(matrices)](uint64_t first, std::span<float> values) {
            while (!values.empty()) {
                const uint64_t count = std::min<uint64_t>(values.size(), size - first % size);
                matrices[first / size].readValues(first % size, values.first(count));
                first += count;
                values = values.subspan(count);
            }
        });
    }

private:
    std::string m_module;
    std::vector<TensorPtr> m_parts; ///< the codes first
    Settings m_settings;
};

/// The parts that bear on the values. Each must have a share for every expert.
std::vector<TensorPtr> takeStackedParts(StoredWeight& weight) {
    std::vector<TensorPtr> parts;
    for (size_t role = 0; role < roleCount; ++role) {
        TensorPtr part = weight.takeAsItIs(static_cast<Role>(role));
        if (!part || static_cast<Role>(role) == Input)
            continue;
        const uint64_t experts = (parts.empty() ? part : parts.front())->data.shape.front();
        if (part->data.shape.empty() || part->data.shape.front() != experts)
            weight.setFault(msg("%1 is [%2], and should have a share for each of %3 experts", part->name,
                                formatShape(part->data.shape), experts));
        parts.push_back(std::move(part));
    }
    return parts;
}

} // namespace

bool isStackOfExperts(const StoredWeight& weight, const Settings& settings) {
    const std::optional<Role> role = weight.codesRole();
    if ((role != PackedCodes && role != Weight) || weight.find(*role)->data.shape.size() != 3)
        return false;
    const TensorData& codes = weight.find(*role)->data;
    const bool sharesOneScale = role == Weight && weight.has(Scale) && weight.find(Scale)->data.elements() == 1;
    // The kernel of a convolution has three axes too.
    const bool isNamedAsExperts = weight.module().contains("experts") || weight.module().contains("moe.");
    const bool isStackingMethod =
        !settings.quantConfig || settings.isBy(Method::CompressedTensors) || settings.isBy(Method::ModelOpt);
    return isStackingMethod && isNamedAsExperts && !sharesOneScale && !weight.has(InverseScale) &&
           codes.elements() > 0 && codes.shape.front() <= mostExperts;
}

Layout readStackOfExperts(StoredWeight& weight, const Settings& settings) {
    const Stack stack(weight.module(), takeStackedParts(weight), settings);
    if (!weight.fault().isEmpty())
        return {schemeNamed("packed")};
    // Gate and up may also have been quantized as one matrix. Parts that fit both ways are mostly the same values.
    const bool isTwoMatrices =
        weight.module().ends_with("gate_up_proj") && stack.hasEvenParts() && stack.matrix(0, 2).second.isEmpty();
    const uint64_t perExpert = isTwoMatrices ? 2 : 1;
    auto [layout, fault] = stack.matrix(0, perExpert);
    if (!fault.isEmpty())
        weight.setFault(msg("for each expert, %1", fault));
    if (!layout.shape)
        return {.scheme = layout.scheme, .whyUnknown = layout.whyUnknown};
    layout.coding.reset();
    layout.shape = {stack.experts(), checkedMultiply(layout.shape->front(), perExpert), layout.shape->back()};
    if (layout.values)
        layout.values = [stack, shape = *layout.shape, perExpert] { return stack.values(shape, perExpert); };
    return layout;
}

} // namespace ws::packed
