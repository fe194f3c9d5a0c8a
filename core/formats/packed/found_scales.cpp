#include "core/formats/packed/found_scales.h"

#include "core/base/checked.h"

#include <QCache>

#include <mutex>

namespace ws::packed {
namespace {

constexpr uint64_t pageBytes = 64 << 10;

/// Enough for an NVFP4 matrix of 250 million weights. A larger one is searched twice.
constexpr qsizetype storeBytes = 16 << 20;

/// Calls `use(page, offset in it, bytes done, count)` for each page of a range.
template <typename Use>
void forEachPage(uint64_t offset, uint64_t size, const Use& use) {
    for (uint64_t done = 0; done < size;) {
        const uint64_t within = (offset + done) % pageBytes;
        const uint64_t count = std::min(pageBytes - within, size - done);
        use((offset + done) / pageBytes, within, done, count);
        done += count;
    }
}

} // namespace

class FoundScales::Store {
public:
    std::mutex mutex;
    QCache<std::pair<const FoundScales*, uint64_t>, std::vector<uint8_t>> pages{storeBytes};
};

FoundScales::FoundScales(uint64_t bytes) : m_bytes(bytes) {
    static const auto store = std::make_shared<Store>();
    m_store = store;
}

FoundScales::~FoundScales() {
    const std::scoped_lock lock(m_store->mutex);
    for (uint64_t page = 0; page < divideRoundingUp(m_bytes, pageBytes); ++page)
        m_store->pages.remove({this, page});
}

void FoundScales::recall(uint64_t offset, Bytes into) const {
    const std::scoped_lock lock(m_store->mutex);
    forEachPage(offset, into.size(), [&](uint64_t page, uint64_t within, uint64_t done, uint64_t count) {
        if (const std::vector<uint8_t>* known = m_store->pages.object({this, page}))
            std::copy_n(&(*known)[within], count, &into[done]);
        else
            std::fill_n(&into[done], count, 0);
    });
}

void FoundScales::keep(uint64_t offset, ConstBytes scales) const {
    const std::scoped_lock lock(m_store->mutex);
    forEachPage(offset, scales.size(), [&](uint64_t page, uint64_t within, uint64_t done, uint64_t count) {
        if (!m_store->pages.contains({this, page})) {
            const uint64_t size = std::min(pageBytes, m_bytes - page * pageBytes);
            m_store->pages.insert({this, page}, new std::vector<uint8_t>(size), static_cast<qsizetype>(size) + 128);
        }
        std::copy_n(&scales[done], count, &(*m_store->pages.object({this, page}))[within]);
    });
}

} // namespace ws::packed
