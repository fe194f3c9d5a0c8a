#pragma once

#include "core/base/job.h"
#include "core/model/tensor_data.h"

#include <map>
#include <mutex>

/// How an analysis walks over a tensor of any size in bounded memory.
namespace ws {

/// A sample is quick whatever the tensor's size. Of a small tensor it is the whole.
enum class Extent : uint8_t { Sample, Whole };

struct Tile {
    uint64_t first = 0;
    size_t count = 0;
};

/// Runs of values that start where a block of any type does.
class Tiling {
public:
    Tiling(uint64_t elements, Extent extent);

    size_t size() const { return m_size; }
    Tile operator[](size_t index) const;
    bool isSample() const { return m_isSample; }

private:
    uint64_t m_elements;
    bool m_isSample;
    size_t m_size;
};

/// Calls `compute(index)` on the compute pool and hands the results to `merge` in order, so that sums do not depend on
/// the number of threads.
template <typename Compute, typename Merge>
void reduceInOrder(size_t count, const Job& job, const Compute& compute, const Merge& merge) {
    std::mutex mutex;
    std::map<size_t, std::invoke_result_t<Compute, size_t>> waiting;
    size_t next = 0;
    parallelFor(count, job, [&](size_t index) {
        auto result = compute(index);
        const std::scoped_lock lock(mutex);
        waiting.emplace(index, std::move(result));
        for (; !waiting.empty() && waiting.begin()->first == next; ++next)
            merge(std::move(waiting.extract(waiting.begin()).mapped()));
    });
}

/// Whether F32 cannot hold every value of the type, so that readWide() is needed.
bool isWide(Type type);

/// As TensorData::readValues, without rounding to F32.
void readWide(const TensorData& data, uint64_t first, std::span<double> into);

} // namespace ws
