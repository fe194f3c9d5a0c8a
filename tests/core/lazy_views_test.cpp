#include "core/base/checked.h"
#include "core/base/job.h"
#include "core/model/arithmetic.h"
#include "core/model/reorder.h"
#include "core/model/stripes.h"
#include "tests/support/checks.h"

#include <QRandomGenerator>

#include <numeric>

using namespace ws;
using namespace ws::test;

namespace {

TensorData dataOf(const RawTensor& tensor) {
    return inMemory(tensor.shape, findType(tensor.type), tensor.bytes);
}

std::vector<qsizetype> positionsOf(const Stripes& stripes) {
    std::vector<qsizetype> positions;
    for (uint64_t run = stripes.first; positions.size() < stripes.count; run += stripes.period) {
        for (uint64_t within = 0; within < stripes.length; ++within)
            positions.push_back(static_cast<qsizetype>(run + within));
    }
    return positions;
}

/// Reads the data in pieces at odd offsets, and through an export, which reads in steps and from several threads.
void verifyValues(const TensorData& data, const Floats& expected) {
    QCOMPARE(valuesOf(data), expected);
    QRandomGenerator random(3);
    for (int round = 0; round < 40; ++round) {
        const qsizetype first = random.bounded(expected.size());
        Floats piece(1 + random.bounded(std::min<qsizetype>(expected.size() - first, round % 2 == 0 ? 9 : 5000)));
        data.readValues(first, {piece.data(), static_cast<size_t>(piece.size())});
        QCOMPARE(piece, expected.mid(first, piece.size()));
    }
    const Sandbox box;
    const Model model{.tensors = {std::make_shared<Tensor>(Tensor{.name = "t", .data = data})}};
    QCOMPARE(valuesOf(exported(model, box.path("out.gguf")), "t"), expected);
}

} // namespace

class LazyViewsTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void transposes_data() {
        addRows<RawTensor>({
            {"small", ramp("", {3, 5})},
            {"one row", ramp("", {1, 7})},
            {"one column", ramp("", {7, 1})},
            {"a stack", ramp("", {2, 3, 5, 7})},
            {"two bytes wide", floats("", {9, 13}, sequence(117), "F16")},
            {"blocks", quantized("", {5, 64}, "Q4_0")},
            {"wide, in several steps", ramp("", {301, 2003})},
            {"tall, in several steps", ramp("", {200'003, 3})},
        });
    }

    void transposes() {
        QFETCH(RawTensor, row);
        const Floats values = valuesOf(dataOf(row));
        const auto height = static_cast<qsizetype>(row.shape[row.shape.size() - 2]);
        const auto width = static_cast<qsizetype>(row.shape.back());
        Floats expected;
        for (qsizetype matrix = 0; matrix < values.size(); matrix += height * width) {
            for (qsizetype column = 0; column < width; ++column) {
                for (qsizetype line = 0; line < height; ++line)
                    expected << values[matrix + line * width + column];
            }
        }
        const TensorData result = transposed(dataOf(row));
        QCOMPARE(result.shape.back(), static_cast<uint64_t>(height));
        verifyValues(result, expected);
    }

    void transposesInSlabsWithFewReads_data() {
        addRows<Shape>({{"columns of a matrix", {1100, 2100}},
                        {"a stack of matrices", {7, 500, 700}},
                        {"parts of a column", {2'100'000, 2}}});
    }

    void transposesInSlabsWithFewReads() {
        QFETCH(const Shape, row);
        const uint64_t height = row[row.size() - 2];
        const uint64_t width = row.back();
        std::atomic<uint64_t> reads = 0;
        const TensorData result = transposed(computed(row, [&](uint64_t first, std::span<float> values) {
            ++reads;
            std::iota(values.begin(), values.end(), static_cast<float>(first));
        }));
        constexpr uint64_t tile = 1 << 16;
        const uint64_t elements = result.elements();
        std::atomic<uint64_t> wrong = 0;
        parallelFor(divideRoundingUp(elements, tile), {}, [&](size_t index) {
            std::vector<float> values(std::min(tile, elements - index * tile));
            result.readValues(index * tile, values);
            for (uint64_t at = index * tile; const float value : values) {
                const uint64_t within = at % (height * width);
                const uint64_t origin = at - within + within % height * width + within / height;
                if (value != static_cast<float>(origin))
                    ++wrong;
                ++at;
            }
        });
        QCOMPARE(wrong.load(), 0U);
        QVERIFY(reads < 3000);
    }

    void aSampleOfATransposedMatrixFillsNoSlab() {
        uint64_t valuesRead = 0;
        const auto count = [&](uint64_t /*first*/, std::span<float> values) {
            valuesRead += values.size();
            std::ranges::fill(values, 0);
        };
        std::vector<float> run(2048);
        transposed(computed({5000, 5000}, count)).readValues(0, run);
        QCOMPARE(valuesRead, run.size());
    }

    void aCancelledSlabIsFinishedByTheNextReader() {
        std::stop_source stop;
        const TensorData result = transposed(computed({600, 1000}, [&](uint64_t /*first*/, std::span<float> values) {
            stop.request_stop();
            std::ranges::fill(values, 7);
        }));
        std::vector<float> run(60'000);
        const auto read = [&] { result.readValues(0, run); };
        const Job job{.stop = stop.get_token()};
        const auto readAsJob = [&] {
            const JobScope scope(job);
            read();
        };
        QCOMPARE(errorOf(readAsJob), "Cancelled.");
        read();
        QCOMPARE(std::ranges::count(run, 7), std::ssize(run));
    }

    void reordersRows_data() {
        addRows<RawTensor>({{"floats", ramp("", {7, 5})},
                            {"blocks", quantized("", {7, 96}, "Q8_0")},
                            {"in several steps", quantized("", {5801, 96}, "Q4_0")}});
    }

    void reordersRows() {
        QFETCH(RawTensor, row);
        const auto sourceRow = [rows = row.shape[0]](uint64_t line) { return (3 * line + 1) % rows; };
        const Floats values = valuesOf(dataOf(row));
        const auto length = static_cast<qsizetype>(row.shape[1]);
        Floats expected;
        for (uint64_t line = 0; line < row.shape[0]; ++line)
            expected += values.mid(static_cast<qsizetype>(sourceRow(line)) * length, length);
        const TensorData result = rowsReordered(dataOf(row), row.shape[1], sourceRow);
        QCOMPARE(result.type, findType(row.type));
        verifyValues(result, expected);
    }

    void readsColumnMajorData() {
        Floats expected;
        for (int i = 0; i < 3; ++i) {
            for (int j = 0; j < 4; ++j) {
                for (int k = 0; k < 5; ++k)
                    expected << static_cast<float>(i + 3 * j + 12 * k);
            }
        }
        verifyValues(fromColumnMajor(dataOf(ramp("", {3, 4, 5}))), expected);
    }

    void takesAndInlaysStripes_data() {
        addRows<Stripes>({
            {"a range", {64, 128}},
            {"a range that cuts blocks", {5, 71}},
            {"every other value", {1, 320, 1, 2}},
            {"runs of blocks", {32, 256, 64, 160}},
            {"runs that cut blocks", {3, 63, 7, 40}},
            {"short runs in several steps", {32, 96 * 5600, 96, 128}},
            {"long runs in several steps", {64, 32 * 18'000, 32 * 6000, 32 * 7001}},
        });
    }

    void takesAndInlaysStripes() {
        QFETCH(Stripes, row);
        const std::vector<qsizetype> positions = positionsOf(row);
        const uint64_t size = roundUp(positions.back() + 40, 32);
        const TensorData whole = dataOf(quantized("", {size}, "Q4_0"));
        const bool isWholeBlocks = row.count % 32 == 0 && row.first % 32 == 0;
        const TensorData inlay = dataOf(isWholeBlocks ? quantized("", {row.count}, "Q4_0", 2) : ramp("", {row.count}));
        const Floats newValues = valuesOf(inlay);
        Floats values = valuesOf(whole);
        Floats part;
        for (const qsizetype position : positions)
            part << std::exchange(values[position], newValues[part.size()]);

        QCOMPARE(taken(whole, row, {row.count}).type, inlay.type);
        verifyValues(taken(whole, row, {row.count}), part);
        verifyValues(inlaid(whole, {{row, inlay}}, inlay.type), values);
    }

    void sumsAndEncodesInSeveralSteps() {
        const TensorData a = dataOf(quantized("", {17'001, 32}, "Q4_0", 1));
        const TensorData b = dataOf(quantized("", {17'001, 32}, "Q4_0", 2));
        const Floats others = valuesOf(b);
        Floats expected = valuesOf(a);
        for (qsizetype i = 0; i < expected.size(); ++i)
            expected[i] = 0.25F * expected[i] + 2 * others[i];
        verifyValues(encoded(weightedSum(0.25F, a, 2, b), types::f16), expected);
    }
};

WEIGHTSMITH_TEST(LazyViewsTest)
#include "lazy_views_test.moc"
