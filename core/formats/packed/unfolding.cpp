#include "core/formats/packed/folding.h"

namespace ws {
namespace {

class JoinedSource : public Source {
public:
    explicit JoinedSource(std::vector<TensorPtr> parts) : m_parts(std::move(parts)) {}

    void read(uint64_t offset, Bytes into) const override {
        for (const TensorPtr& part : m_parts) {
            const uint64_t skipped = std::min(offset, part->data.bytes);
            const uint64_t count = std::min<uint64_t>(into.size(), part->data.bytes - skipped);
            part->data.read(skipped, into.first(count));
            offset -= skipped;
            into = into.subspan(count);
        }
    }

private:
    std::vector<TensorPtr> m_parts;
};

TensorPtr withoutSideTensors(const TensorPtr& weight) {
    if (!weight->side.scale && !weight->side.inputScale)
        return weight;
    auto bare = std::make_shared<Tensor>(*weight);
    bare->side = {};
    return bare;
}

} // namespace

std::vector<TensorPtr> unfolded(const std::vector<TensorPtr>& tensors) {
    std::vector<TensorPtr> stored;
    bool hasParts = false;
    for (const TensorPtr& tensor : tensors) {
        const std::vector<TensorPtr> parts = tensor->parts();
        if (!tensor->packing)
            stored.push_back(withoutSideTensors(tensor));
        std::ranges::copy(parts, std::back_inserter(stored));
        hasParts = hasParts || !parts.empty();
    }
    // Ids rise in the order of a header, and those of new tensors are higher still.
    if (hasParts)
        std::ranges::sort(stored, {}, [](const TensorPtr& tensor) { return std::pair(tensor->shard, tensor->id); });
    return stored;
}

TensorData joinedParts(const TensorPtr& tensor) {
    std::vector<TensorPtr> parts = tensor->parts();
    if (parts.empty())
        return tensor->data;
    if (!tensor->packing)
        parts.insert(parts.begin(), tensor);
    uint64_t bytes = 0;
    for (const TensorPtr& part : parts)
        bytes = checkedAdd(bytes, part->data.bytes);
    return {{bytes}, types::u8, bytes, std::make_shared<JoinedSource>(std::move(parts))};
}

} // namespace ws
