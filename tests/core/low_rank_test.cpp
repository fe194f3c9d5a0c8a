#include "core/model/lengths.h"
#include "core/model/low_rank.h"
#include "tests/support/checks.h"

#include <cmath>

using namespace ws;
using namespace ws::test;

namespace {

TensorData tensorOf(const Shape& shape, const Floats& values) {
    return inMemory(shape, types::f32, floats("", shape, values).bytes);
}

} // namespace

class LowRankTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aProductIsRightAndTheSameWhereverAReadStarts_data() {
        addRows<Shape>({{"one value", {1, 1, 1, 1}},
                        {"less than a panel", {1, 7, 3, 5}},
                        {"odd sizes", {1, 103, 17, 77}},
                        {"whole panels", {1, 12, 64, 96}},
                        {"experts", {3, 9, 4, 45}}});
    }

    void aProductIsRightAndTheSameWhereverAReadStarts() {
        QFETCH(Shape, row);
        const auto [experts, rows, rank, columns] = std::array{row[0], row[1], row[2], row[3]};
        const Floats up = bellNoise(experts * rows * rank, 1, 1);
        const Floats down = bellNoise(experts * rank * columns, 1, 2);
        const Factors factors{tensorOf({experts, rows, rank}, up), tensorOf({experts, rank, columns}, down), 0.25,
                              tensorOf({}, {3})};
        const TensorData product = productOf(factors);
        QCOMPARE(product.shape, Shape({experts, rows, columns}));
        const Floats whole = valuesOf(product);
        const Floats turned = valuesOf(productOf(factors.mirrored()));
        const auto at = [](const Floats& values, uint64_t index) { return values[static_cast<qsizetype>(index)]; };
        for (uint64_t index = 0; index < product.elements(); ++index) {
            const uint64_t line = index / columns;
            double sum = 0;
            for (uint64_t step = 0; step < rank; ++step)
                sum += double{at(up, line * rank + step)} *
                       at(down, (line / rows * rank + step) * columns + index % columns);
            QVERIFY(std::abs(at(whole, index) - 0.75 * sum) < 2e-5);
            QCOMPARE(at(turned, (line / rows * columns + index % columns) * rows + line % rows), at(whole, index));
        }
        for (uint64_t first = 0; first < product.elements(); first += 31) {
            Floats part(static_cast<qsizetype>(std::min<uint64_t>(2 * columns + 3, product.elements() - first)));
            product.readValues(first, part);
            QVERIFY(std::ranges::equal(part, whole.mid(static_cast<qsizetype>(first), part.size())));
        }
    }

    void aFactorThatIsNotFiniteIsAnError() {
        for (const float bad : {NAN, INFINITY}) {
            const TensorData sound = tensorOf({2, 2}, {1, 2, 3, 4});
            const TensorData broken = tensorOf({2, 2}, {1, 2, bad, 4});
            for (const Factors& factors :
                 {Factors{sound, broken}, {broken, sound}, {sound, sound, 1, tensorOf({}, {bad})}}) {
                std::array<float, 4> values{};
                VERIFY_SAYS(errorOf([&] { productOf(factors).readValues(0, values); }), "NaN or infinity");
            }
        }
    }

    void rowsAndColumnsTakeTheirLengths() {
        const TensorData matrix = tensorOf({3, 2}, {3, 4, 0, 0, -4, 3});
        const TensorData byRows = withRowLengths(matrix, tensorOf({3}, {10, 7, 5}));
        QCOMPARE(valuesOf(byRows), Floats({6, 8, 0, 0, -4, 3}));
        Floats part(4);
        byRows.readValues(1, part);
        QCOMPARE(part, Floats({8, 0, 0, -4}));
        QCOMPARE(valuesOf(withColumnLengths(matrix, tensorOf({2}, {10, 5}))), Floats({6, 4, 0, 0, -8, 3}));
    }
};

WEIGHTSMITH_TEST(LowRankTest)
#include "low_rank_test.moc"
