#include "core/formats/packed/slabs.h"

#include "core/base/scratch.h"
#include "core/model/reorder.h"

#include <atomic>
#include <list>
#include <mutex>

namespace ws::packed {
namespace {

constexpr uint64_t slabBytes = 1 << 19;

// Enough for two of gpt-oss's experts, which a comparison with a GGUF reads against the grain.
constexpr size_t slabsKept = 48;

using Slab = std::shared_ptr<const Scratch<uint8_t>>;
using SlabKey = std::pair<uint64_t, uint64_t>; // the source's serial number, and the slab's in it

class RecentSlabs {
public:
    Slab find(SlabKey key) {
        const std::scoped_lock lock(m_mutex);
        const auto found = std::ranges::find(m_slabs, key, &Entry::first);
        if (found == m_slabs.end())
            return nullptr;
        m_slabs.splice(m_slabs.begin(), m_slabs, found);
        return found->second;
    }

    void add(SlabKey key, Slab slab) {
        const std::scoped_lock lock(m_mutex);
        m_slabs.emplace_front(key, std::move(slab));
        if (m_slabs.size() > slabsKept)
            m_slabs.pop_back();
    }

private:
    using Entry = std::pair<SlabKey, Slab>;

    std::mutex m_mutex;
    std::list<Entry> m_slabs; ///< the last used first
};

class SlabSource : public Source {
public:
    explicit SlabSource(TensorData input) : m_input(std::move(input)) {
        static std::atomic<uint64_t> last = 0;
        m_serial = ++last;
    }

    void read(uint64_t offset, Bytes into) const override {
        while (!into.empty()) {
            const Slab slab = slabAt(offset / slabBytes);
            const Bytes rest = slab->span().subspan(offset % slabBytes);
            const size_t count = std::min(into.size(), rest.size());
            std::ranges::copy(rest.first(count), into.begin());
            offset += count;
            into = into.subspan(count);
        }
    }

private:
    Slab slabAt(uint64_t index) const {
        static RecentSlabs recent;
        if (Slab slab = recent.find({m_serial, index}))
            return slab;
        const auto slab = std::make_shared<Scratch<uint8_t>>(std::min(slabBytes, m_input.bytes - index * slabBytes));
        m_input.read(index * slabBytes, slab->span());
        recent.add({m_serial, index}, slab);
        return slab;
    }

    TensorData m_input;
    uint64_t m_serial = 0;
};

} // namespace

TensorData transposedInSlabs(const TensorData& data) {
    TensorData result = transposed(data);
    result.source = std::make_shared<SlabSource>(result);
    return result;
}

} // namespace ws::packed
