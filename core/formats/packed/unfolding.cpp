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

} // namespace

std::vector<TensorPtr> unfolded(const std::vector<TensorPtr>& tensors) {
    std::vector<TensorPtr> stored;
    bool hasParts = false;
    for (const TensorPtr& tensor : tensors) {
        if (tensor->packing)
            std::ranges::copy(tensor->packing->parts, std::back_inserter(stored));
        else
            stored.push_back(tensor);
        hasParts = hasParts || tensor->packing;
    }
    // Ids rise in the order of a header, and those of new tensors are higher still.
    if (hasParts)
        std::ranges::sort(stored, {}, [](const TensorPtr& tensor) { return std::pair(tensor->shard, tensor->id); });
    return stored;
}

TensorData joinedParts(const Packing& packing) {
    uint64_t bytes = 0;
    for (const TensorPtr& part : packing.parts)
        bytes = checkedAdd(bytes, part->data.bytes);
    return {{bytes}, types::u8, bytes, std::make_shared<JoinedSource>(packing.parts)};
}

} // namespace ws
