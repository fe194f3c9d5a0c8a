#include "core/model/slabs.h"

#include "core/base/scratch.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <list>
#include <mutex>

namespace ws {

class SlabSource::Slab {
public:
    Slab(Range range, Scratch<uint8_t> memory)
        : m_begin(range.begin), m_memory(std::move(memory)), m_bytes(m_memory.span().first(range.end - range.begin)) {}

    Scratch<uint8_t> takeMemory() && { return std::move(m_memory); }

    /// Threads that want the same slab fill it together. A share that fails is left for the next reader.
    ConstBytes filledBy(const SlabSource& source) {
        for (const bool mayWait : {false, true}) {
            for (size_t index = 0; index < m_shares.size(); ++index) {
                ShareState& share = m_shares[index];
                if (share.isDone)
                    continue;
                const auto lock =
                    mayWait ? std::unique_lock(share.mutex) : std::unique_lock(share.mutex, std::try_to_lock);
                if (lock.owns_lock() && !share.isDone) {
                    source.compute(m_begin, m_bytes, {index, m_shares.size()});
                    share.isDone = true;
                }
            }
        }
        return m_bytes;
    }

private:
    struct ShareState {
        std::mutex mutex;
        std::atomic<bool> isDone = false;
    };

    uint64_t m_begin;
    Scratch<uint8_t> m_memory;
    Bytes m_bytes;
    std::array<ShareState, 16> m_shares;
};

class SlabSource::Store {
public:
    /// Null for the first small read of a slab: a sample takes a little here and there, and never comes back.
    std::shared_ptr<Slab> slabFor(const SlabSource* source, Range range, uint64_t wantedBytes) {
        constexpr uint64_t smallRead = 32 << 10;
        const std::scoped_lock lock(m_mutex);
        const auto found = std::ranges::find_if(
            m_entries, [&](const Entry& entry) { return entry.source == source && entry.begin == range.begin; });
        const bool isNew = found == m_entries.end();
        if (isNew)
            m_entries.push_front({source, range.begin});
        else
            m_entries.splice(m_entries.begin(), m_entries, found);
        Entry& entry = m_entries.front();
        if (entry.slab)
            return entry.slab;
        if (isNew && wantedBytes < smallRead) {
            dropOldest();
            return nullptr;
        }
        // Large slabs have one size, so that each can take over the memory of an old one. Freed memory would stay with
        // the thread that allocated it, and add up over many threads.
        const uint64_t size = range.end - range.begin;
        entry.bytes = size > slabBytes / 8 ? slabBytes : size;
        std::list<Entry> dropped = dropOldest();
        const auto spare = std::ranges::find_if(
            dropped, [&](const Entry& old) { return old.bytes == entry.bytes && old.slab.use_count() == 1; });
        entry.slab = std::make_shared<Slab>(range, spare == dropped.end() ? Scratch<uint8_t>(entry.bytes)
                                                                          : std::move(*spare->slab).takeMemory());
        return entry.slab;
    }

    void forget(const SlabSource* source) {
        const std::scoped_lock lock(m_mutex);
        m_entries.remove_if([source](const Entry& entry) { return entry.source == source; });
    }

private:
    struct Entry {
        const SlabSource* source = nullptr;
        uint64_t begin = 0;
        uint64_t bytes = 0;
        std::shared_ptr<Slab> slab;
    };

    std::list<Entry> dropOldest() {
        // Both halves of a fused expert, and the packed codes under them, each with the slab that comes next.
        constexpr uint64_t mostBytes = 7 * slabBytes;
        constexpr size_t mostEntries = 128;
        uint64_t bytes = 0;
        size_t count = 0;
        const auto isTooOld = [&](const Entry& entry) {
            return (bytes += entry.bytes) > mostBytes || ++count > mostEntries;
        };
        std::list<Entry> dropped;
        dropped.splice(dropped.end(), m_entries, std::ranges::find_if(m_entries, isTooOld), m_entries.end());
        return dropped;
    }

    std::mutex m_mutex;
    std::list<Entry> m_entries; ///< the last used first
};

SlabSource::SlabSource() {
    // Shared, since a source may outlive this function's statics.
    static const auto store = std::make_shared<Store>();
    m_store = store;
}

SlabSource::~SlabSource() {
    m_store->forget(this);
}

void SlabSource::read(uint64_t offset, Bytes into) const {
    while (!into.empty()) {
        const Range range = slabAround(offset);
        const Bytes part = into.first(std::min<uint64_t>(into.size(), range.end - offset));
        const bool isWholeSlab = part.size() == range.end - range.begin;
        if (const auto slab = isWholeSlab ? nullptr : m_store->slabFor(this, range, part.size()))
            std::memcpy(part.data(), &slab->filledBy(*this)[offset - range.begin], part.size());
        else
            compute(offset, part, {});
        offset += part.size();
        into = into.subspan(part.size());
    }
}

} // namespace ws
