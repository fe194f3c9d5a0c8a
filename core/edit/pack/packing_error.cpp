#include "core/edit/pack/packing_error.h"

#include "core/formats/packed/packer.h"
#include "core/model/arithmetic.h"

namespace ws {

ErrorStats samplePacking(const std::string& name, const TensorData& values, const Coding& coding,
                         scaled::Effort effort) {
    constexpr uint64_t wanted = 1 << 16;
    const uint64_t rows = values.shape.front();
    const uint64_t columns = values.shape.back();
    // Pieces are rows or tiles. Put one below the other, they are a matrix with the same blocks.
    const bool hasTiles = coding.rows > 1 && !coding.hasOneScale();
    const uint64_t height = hasTiles ? std::min(coding.rows, rows) : 1;
    const uint64_t width = hasTiles ? std::min(coding.columns, columns) : columns;
    const uint64_t across = columns / width;
    const uint64_t pieces = rows / height * across;
    const uint64_t count = std::clamp<uint64_t>(wanted / (height * width), 1, pieces);
    std::vector<float> sample(count * height * width);
    for (uint64_t row = 0; row < count * height; ++row) {
        const uint64_t piece = row / height * pieces / count;
        values.readValues((piece / across * height + row % height) * columns + piece % across * width,
                          {&sample[row * width], width});
    }
    const TensorData matrix = computed({count * height, width}, [&](uint64_t first, std::span<float> into) {
        std::copy_n(&sample[first], into.size(), into.begin());
    });
    Coding ofSample = coding;
    ofSample.rows = hasTiles ? height : coding.rows;
    std::vector<float> decoded(sample.size());
    packed::packMatrix(name, matrix, ofSample, {}, effort).values.readValues(0, decoded);
    ErrorStats error = errorOf(std::span<const float>(decoded), sample, Detail::Figures);
    error.isSample = sample.size() < values.elements();
    return error;
}

} // namespace ws
