#pragma once

#include "core/base/job.h"
#include "core/model/tensor_data.h"

/// Lazy views that compute values. All arithmetic is F32.
namespace ws {

using Fill = std::function<void(uint64_t first, std::span<float> values)>;

/// An F32 tensor whose values `fill` provides, given the index of the first one wanted.
TensorData computed(Shape shape, Fill fill);

/// `change(value)` for each value.
template <typename Change>
TensorData mapped(const TensorData& data, Change change) {
    return computed(data.shape, [data, change](uint64_t first, std::span<float> values) {
        data.readValues(first, values);
        for (float& value : values)
            value = change(value);
    });
}

/// `weightA·a + weightB·b`, in the shape of `a`.
TensorData weightedSum(float weightA, const TensorData& a, float weightB, const TensorData& b);

inline TensorData difference(const TensorData& a, const TensorData& b) {
    return weightedSum(1, a, -1, b);
}

/// The data as it is before a pending encoding, so that a further edit does not round twice.
TensorData unrounded(const TensorData& data);

/// The data in another type, which has an encoder and fits the rows. Data of that type already is returned as it is.
/// Reading throws UnfitValues rather than store a wrong value.
TensorData encoded(const TensorData& data, Type type, Importance importance = nullptr);

class UnfitValues : public Error {
public:
    explicit UnfitValues(Type type);
};

/// Counts the values behind an UnfitValues and throws the error for the user.
[[noreturn]] void failUnfit(std::string_view name, const TensorData& data, const Job& job);

} // namespace ws
