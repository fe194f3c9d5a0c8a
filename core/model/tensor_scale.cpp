#include "core/model/tensor_scale.h"

#include "core/base/checked.h"
#include "core/base/scratch.h"
#include "core/codec/sums.h"
#include "core/model/arithmetic.h"

#include <cmath>
#include <mutex>

namespace ws {
namespace {

/// The largest finite magnitude in a range of values. Every thread that needs it helps to find it instead of waiting,
/// and what a cancelled job has read is not read again.
class Peak {
public:
    float of(const TensorData& values, uint64_t first, uint64_t count) {
        constexpr uint64_t step = 1 << 18;
        const uint64_t steps = divideRoundingUp(count, step);
        std::unique_lock lock(m_mutex);
        m_isRead.resize(steps);
        while (m_stepsRead < steps) {
            while (m_isRead[m_next % steps])
                ++m_next;
            const uint64_t index = m_next++ % steps;
            lock.unlock();
            throwIfJobStopped();
            const Scratch<float> part(std::min(step, count - index * step));
            values.readValues(first + index * step, part.span());
            const float largest = largestFinite(part.span());
            lock.lock();
            m_largest = std::max(m_largest, largest);
            m_stepsRead += m_isRead[index] ? 0 : 1;
            m_isRead[index] = true;
        }
        return m_largest;
    }

private:
    std::mutex m_mutex;
    std::vector<bool> m_isRead;
    uint64_t m_stepsRead = 0;
    uint64_t m_next = 0;
    float m_largest = 0;
};

float scaleFor(float largestMagnitude) {
    int exponent = 0;
    std::frexp(largestMagnitude, &exponent);
    // This puts the largest value between 512 and 1024, which leaves the search room below NVFP4's limit of 2688.
    return largestMagnitude == 0 ? 1 : std::ldexp(1.0F, std::max(exponent - 10, -100));
}

class PendingScales : public Source {
public:
    PendingScales(TensorData values, uint64_t count) : m_values(std::move(values)), m_peaks(count) {}

    void read(uint64_t offset, Bytes into) const override {
        const uint64_t perScale = m_values.elements() / m_peaks.size();
        for (size_t at = 0; at < into.size(); at += sizeof(float)) {
            const uint64_t index = (offset + at) / sizeof(float);
            store(scaleFor(m_peaks[index].of(m_values, index * perScale, perScale)), &into[at]);
        }
    }

    const TensorData& values() const { return m_values; }

private:
    TensorData m_values;
    mutable std::vector<Peak> m_peaks;
};

/// What a pending NVFP4 encoding gives back.
class AwaitingScales : public Source {
public:
    AwaitingScales(TensorData decoded, TensorData unencoded)
        : m_decoded(std::move(decoded)), m_unencoded(std::move(unencoded)) {}

    void read(uint64_t offset, Bytes into) const override { m_decoded.read(offset, into); }
    std::optional<TensorData> unencoded() const override { return m_unencoded; }

private:
    TensorData m_decoded;
    TensorData m_unencoded;
};

Fill scaled(Scaling scaling, const TensorData& data, const TensorData& scales) {
    return [=](uint64_t first, std::span<float> values) {
        data.readValues(first, values);
        applyScales(scaling, scales, data.elements(), first, values);
    };
}

} // namespace

TensorData nvfp4ScaleFor(std::span<const float> values) {
    return computed(
        {1}, [scale = scaleFor(largestFinite(values))](uint64_t, std::span<float> scales) { scales[0] = scale; });
}

TensorData nvfp4ScalesFor(const TensorData& values) {
    const uint64_t count = values.shape.size() == 3 && values.bytes > 0 ? values.shape.front() : 1;
    return {{count}, types::f32, count * sizeof(float), std::make_shared<PendingScales>(unrounded(values), count)};
}

TensorData largestMagnitudeOf(const std::vector<TensorData>& tensors) {
    return computed({1}, [tensors, peaks = std::make_shared<std::vector<Peak>>(tensors.size())](
                             uint64_t, std::span<float> largest) {
        largest[0] = 0;
        for (size_t index = 0; index < tensors.size(); ++index)
            largest[0] = std::max(largest[0], (*peaks)[index].of(tensors[index], 0, tensors[index].elements()));
    });
}

void applyScales(Scaling scaling, const TensorData& scales, uint64_t elements, uint64_t first,
                 std::span<float> values) {
    const uint64_t perScale = elements / scales.elements();
    while (!values.empty()) {
        float scale = 0;
        scales.readValues(first / perScale, {&scale, 1});
        const float factor = scaling == Scaling::Multiply ? scale : 1 / scale;
        const size_t run = std::min<uint64_t>(values.size(), perScale - first % perScale);
        for (float& value : values.first(run))
            value *= factor;
        values = values.subspan(run);
        first += run;
    }
}

TensorData timesScales(const TensorData& data, const TensorData& scales) {
    TensorData values = computed(data.shape, scaled(Scaling::Multiply, data, scales));
    if (const auto* pending = dynamic_cast<const PendingScales*>(scales.source.get()))
        values.source = std::make_shared<AwaitingScales>(values, pending->values());
    return values;
}

bool awaitsNvfp4Scales(const TensorData& values) {
    return dynamic_cast<const AwaitingScales*>(values.source.get()) != nullptr;
}

TensorData overScales(const TensorData& data, const TensorData& scales) {
    return computed(data.shape, scaled(Scaling::Divide, unrounded(data), scales));
}

} // namespace ws
