#include "core/model/arithmetic.h"

#include "core/base/checked.h"
#include "core/base/scratch.h"
#include "core/codec/kernels.h"

#include <cmath>

namespace ws {
namespace {

class ComputedSource : public Source {
public:
    explicit ComputedSource(Fill fill) : m_fill(std::move(fill)) {}
    void read(uint64_t offset, Bytes into) const override {
        m_fill(offset / sizeof(float), {reinterpret_cast<float*>(into.data()), into.size() / sizeof(float)});
    }

private:
    Fill m_fill;
};

/// Reads values of `input` and returns how many of them `type` cannot store.
uint64_t readAndCountUnfit(const TensorData& input, uint64_t first, std::span<float> values, Type type) {
    input.readValues(first, values);
    uint64_t unfit = countUnfit(type, values);
    if (input.type == types::f64 && !type->isBlock()) {
        // A finite double that decoded to infinity would pass for an infinity that was always there.
        const Scratch<double> wide(values.size());
        input.read(first * sizeof(double), writableBytes(wide.span()));
        for (size_t i = 0; i < values.size(); ++i)
            unfit += std::isinf(values[i]) && std::isfinite(wide[i]) ? 1 : 0;
    }
    return unfit;
}

class EncodedSource : public Source {
public:
    EncodedSource(TensorData input, Type type, Importance importance)
        : m_input(std::move(input)), m_type(type), m_importance(std::move(importance)) {}

    void read(uint64_t offset, Bytes into) const override {
        // What the input decodes to should still be in the cache when it is encoded.
        const size_t blocksPerRun = (size_t{1} << 16) / m_type->blockSize;
        const size_t blockCount = into.size() / m_type->blockBytes;
        const Scratch<float> values(std::min(blockCount, blocksPerRun) * m_type->blockSize);
        const Scratch<float> weights(m_importance ? values.span().size() : 0);
        for (size_t block = 0; block < blockCount; block += blocksPerRun) {
            const size_t blocks = std::min(blocksPerRun, blockCount - block);
            const uint64_t first = (offset / m_type->blockBytes + block) * m_type->blockSize;
            if (readAndCountUnfit(m_input, first, values.span().first(blocks * m_type->blockSize), m_type) > 0)
                throw UnfitValues(m_type);
            if (m_importance)
                spreadImportance(first, weights.span().first(blocks * m_type->blockSize));
            m_type->encode({values.data(), m_importance ? weights.data() : nullptr}, &into[block * m_type->blockBytes],
                           blocks);
        }
    }

    std::optional<TensorData> unencoded() const override { return m_input; }
    Importance importance() const override { return m_importance; }

private:
    void spreadImportance(uint64_t first, std::span<float> weights) const {
        const uint64_t length = rowLength(m_input.shape);
        const uint64_t perExpert = m_input.elements() / (m_importance->size() / length);
        for (size_t done = 0; done < weights.size();) {
            const uint64_t column = (first + done) % length;
            const size_t count = std::min(length - column, weights.size() - done);
            std::copy_n(&(*m_importance)[(first + done) / perExpert * length + column], count, &weights[done]);
            done += count;
        }
    }

    TensorData m_input;
    Type m_type;
    Importance m_importance;
};

} // namespace

TensorData computed(Shape shape, Fill fill) {
    const uint64_t bytes = storedBytes(types::f32, elementCount(shape));
    return {std::move(shape), types::f32, bytes, std::make_shared<ComputedSource>(std::move(fill))};
}

TensorData weightedSum(float weightA, const TensorData& a, float weightB, const TensorData& b) {
    return computed(a.shape, [=](uint64_t first, std::span<float> values) {
        const Scratch<float> other(values.size());
        a.readValues(first, values);
        b.readValues(first, other.span());
        for (size_t i = 0; i < values.size(); ++i)
            values[i] = weightA * values[i] + weightB * other[i];
    });
}

TensorData unrounded(const TensorData& data) {
    TensorData values = data.source->unencoded().value_or(data);
    values.shape = data.shape;
    return values;
}

TensorData encoded(const TensorData& data, Type type, Importance importance) {
    if (data.type == type)
        return data;
    TensorData values = unrounded(data);
    if (values.type == type)
        return values;
    if (!type->encode || !type->fitsRow(rowLength(data.shape)))
        throw std::logic_error("an encoding that the plan should have refused");
    return {data.shape, type, storedBytes(type, data.elements()),
            std::make_shared<EncodedSource>(values, type, std::move(importance))};
}

UnfitValues::UnfitValues(Type type) : Error(msg("Some values cannot be stored as %1.", type->name)) {}

void failUnfit(std::string_view name, const TensorData& data, const Job& job) {
    constexpr uint64_t step = 1 << 18;
    const TensorData input = unrounded(data);
    const uint64_t elements = input.elements();
    std::atomic<uint64_t> unfit = 0;
    parallelFor(divideRoundingUp(elements, step), job, [&](size_t index) {
        const Scratch<float> values(std::min(step, elements - index * step));
        unfit += readAndCountUnfit(input, index * step, values.span(), data.type);
    });

    const QString values = unfit == 0 ? msg("values") : counted(unfit, "%1 value", "%1 values");
    const QString limit = QString::number(data.type->largest, 'g', 7);
    const Type wayOut = input.type == types::f64 ? types::f64 : data.type == types::bf16 ? types::f32 : types::bf16;
    if (data.type->isBlock()) {
        fail("%1 has %2 that %3 cannot store: NaN, infinity or a magnitude above %4. Such weights are usually damaged, "
             "so check their source; %5 would keep them as they are. Nothing was written.",
             name, values, data.type->name, limit, wayOut->name);
    }
    fail("%1 has %2 above %3 in magnitude, which %4 cannot store. Use %5 for it instead. Nothing was written.", name,
         values, limit, data.type->name, wayOut->name);
}

} // namespace ws
