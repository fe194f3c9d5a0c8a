#include "core/formats/packed/logical_weight.h"

#include <mutex>

namespace ws::packed {
namespace {

/// Opening a model makes one of these for each weight, so the quantization config behind it waits for the first read.
class PackedSource : public Source {
public:
    PackedSource(TensorPtr firstPart, std::function<TensorData()> build)
        : m_firstPart(std::move(firstPart)), m_build(std::move(build)) {}

    void read(uint64_t offset, Bytes into) const override { values().read(offset, into); }

private:
    const TensorData& values() const {
        const std::scoped_lock lock(m_mutex);
        if (m_values)
            return *m_values;
        const auto built = attempt(m_build);
        if (!built && built.error().kind() != Error::Kind::Failed)
            throw Error(built.error());
        if (!built)
            fail("%1 cannot be decoded, as %2.", m_firstPart->name, built.error().message());
        m_values = std::make_unique<TensorData>(*built);
        return *m_values;
    }

    TensorPtr m_firstPart;
    std::function<TensorData()> m_build;
    mutable std::mutex m_mutex;
    mutable std::unique_ptr<TensorData> m_values;
};

/// Also makes sure that the size of the values can be counted.
Layout checkedLayout(StoredWeight& weight, const Settings& settings, const Tensor& firstPart) {
    auto layout = attempt([&] {
        Layout read = readLayout(weight, settings);
        if (!read.shape)
            read.shape = weight.codesRole() ? firstPart.data.shape : Shape{0};
        storedBytes(types::f32, elementCount(*read.shape));
        return read;
    });
    if (layout)
        return std::move(*layout);
    return {.scheme = schemeNamed("packed"),
            .shape = Shape{0},
            .whyUnknown = msg("it is packed, and its layout cannot be read (%1)", layout.error().message())};
}

} // namespace

Tensor logicalWeight(StoredWeight& weight, const Settings& settings, Packing packing) {
    const TensorPtr first = packing.parts.front();
    Layout layout = checkedLayout(weight, settings, *first);
    packing.scheme = layout.scheme;
    if (layout.whyUnknown.isEmpty())
        packing.fault = weight.fault();
    if (layout.whyUnknown.isEmpty() && packing.fault.isEmpty() && layout.coding &&
        layout.coding->scaleType != types::f64 && elementCount(layout.shape.value_or(Shape{0})) > 0)
        packing.coding = layout.coding;

    const bool isModule = first->name.size() > weight.module().size() && first->name[weight.module().size()] == '.';
    constexpr std::string_view ending = ".weight";
    Tensor tensor{.shard = first->shard, .dataOrder = first->dataOrder, .id = first->id};
    tensor.name.reserve(weight.module().size() + ending.size());
    tensor.name.append(weight.module()).append(isModule ? ending : "");
    tensor.whyOpaque = packing.fault.isEmpty() ? layout.whyUnknown : packing.fault;
    for (const TensorPtr& part : packing.parts) {
        if (tensor.whyMissing.isEmpty() && !part->whyMissing.isEmpty())
            tensor.whyMissing = part->whyMissing;
    }
    if (!tensor.whyOpaque.isEmpty() || !layout.values) {
        layout.values = [reason = tensor.whyOpaque.isEmpty() ? tensor.whyMissing : tensor.whyOpaque]() -> TensorData {
            throw Error(reason);
        };
    }
    Shape shape = std::move(layout.shape).value_or(Shape());
    const uint64_t bytes = storedBytes(types::f32, elementCount(shape));
    tensor.data = {std::move(shape), types::f32, bytes,
                   std::make_shared<PackedSource>(first, std::move(layout.values))};
    tensor.packing = std::make_shared<Packing>(std::move(packing));
    return tensor;
}

} // namespace ws::packed
