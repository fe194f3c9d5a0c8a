#include "core/voices/delta_watch.h"

#include "core/base/grouped_messages.h"
#include "core/model/arithmetic.h"

#include <cmath>

namespace ws {

TensorData DeltaWatch::watched(const std::string& name, const TensorData& delta) {
    const auto seen = m_tensors.emplace_back(std::make_shared<Seen>(name));
    return computed(delta.shape, [delta, seen](uint64_t first, std::span<float> values) {
        delta.readValues(first, values);
        if (std::ranges::any_of(values, [](float value) { return value != 0; }))
            seen->nonZero = true;
        if (!std::ranges::all_of(values, [](float value) { return std::isfinite(value); }))
            seen->nonFinite = true;
    });
}

QStringList DeltaWatch::zeroTensors() const {
    QStringList names;
    for (const auto& seen : m_tensors) {
        if (!seen->nonZero)
            names << displayText(seen->name);
    }
    return names;
}

bool DeltaWatch::isAllZeros() const {
    return !m_tensors.empty() && zeroTensors().size() == std::ssize(m_tensors);
}

QStringList DeltaWatch::warnings() const {
    if (isAllZeros())
        return {msg("The delta is all zeros: the model and its base have the same values here, so fusing it changes "
                    "nothing.")};
    GroupedMessages warnings;
    for (const auto& seen : m_tensors) {
        if (!seen->nonZero)
            warnings.add(msg("These are all zeros, as the model and its base have the same values"), seen->name);
        if (seen->nonFinite)
            warnings.add(msg("These hold NaN or infinity, which fusing would pass on"), seen->name);
    }
    return warnings.messages();
}

} // namespace ws
