#include "core/codec/small_floats.h"
#include "core/formats/packed/packer.h"
#include "core/model/arithmetic.h"
#include "tests/support/packable.h"

using namespace ws;
using namespace ws::test;

namespace {

TensorData matrixOf(const Shape& shape, const Floats& values) {
    return inMemory(shape, types::f32, floats("m", shape, values).bytes);
}

std::string bytesInSteps(const TensorData& data, uint64_t step) {
    std::string bytes(data.bytes, 0);
    for (uint64_t at = 0; at < data.bytes; at += step)
        data.read(at, writableBytes(std::span(bytes).subspan(at, std::min(step, data.bytes - at))));
    return bytes;
}

struct CodingCase {
    const char* scheme;
    const char* scaleType;
    Shape shape;
    double mostError;

    Coding coding() const { return packSchemeOf(parseScheme(scheme)).codingFor(findType(scaleType)); }
    Floats noise(float deviation = 0.02F) const { return bellNoise(elementCount(shape), deviation); }
};

void addCodingCases() {
    addRows<CodingCase>({{"FP8 in odd rows", {"FP8", "BF16", {70, 101}, 0.027}},
                         {"FP8 in long rows", {"FP8", "F16", {2, 70'001}, 0.027}},
                         {"FP8 in tiles, the last partial", {"FP8_BLOCK", "F32", {130, 256}, 0.028}},
                         {"NVFP4", {"NVFP4", "BF16", {37, 48}, 0.09}},
                         {"MXFP4", {"MXFP4", "BF16", {37, 96}, 0.12}},
                         {"INT4", {"INT4", "BF16", {21, 384}, 0.11}},
                         {"INT4 in groups of 32", {"INT4_G32", "F16", {21, 96}, 0.1}}});
}

} // namespace

class PackerTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void noBlockHasMoreErrorThanWithPlainRounding_data() { addCodingCases(); }
    void noBlockHasMoreErrorThanWithPlainRounding() {
        QFETCH(CodingCase, row);
        const Coding coding = row.coding();
        const Floats values = row.noise();
        const TensorData matrix = matrixOf(row.shape, values);
        const Floats searched = valuesOf(packed::packMatrix("m", matrix, coding).values);
        const Floats plain = valuesOf(packed::packMatrix("m", matrix, coding, {}, scaled::Effort::Plain).values);
        std::map<std::pair<uint64_t, uint64_t>, std::pair<double, double>> squares;
        for (qsizetype at = 0; at < values.size(); ++at) {
            auto& [ours, theirs] = squares[{at / row.shape[1] / coding.rows, at % row.shape[1] / coding.columns}];
            ours += std::pow(searched[at] - values[at], 2);
            theirs += std::pow(plain[at] - values[at], 2);
        }
        for (const auto& [ours, theirs] : squares | std::views::values)
            QVERIFY(ours <= theirs * 1.0001);
        QVERIFY(errorBetween(searched, values) < errorBetween(plain, values));
        QVERIFY(errorBetween(searched, values) < row.mostError);
    }

    void theBytesDoNotDependOnHowTheyAreRead_data() { addCodingCases(); }
    void theBytesDoNotDependOnHowTheyAreRead() {
        QFETCH(CodingCase, row);
        const TensorData matrix = matrixOf(row.shape, row.noise());
        const packed::PackedMatrix whole = packed::packMatrix("m", matrix, row.coding());
        const std::string codes = bytesInSteps(whole.codes, largestSize);
        const std::string scales = bytesInSteps(whole.scales, largestSize);
        for (const uint64_t step : {52, 1000}) {
            QVERIFY(bytesInSteps(packed::packMatrix("m", matrix, row.coding()).codes, step) == codes);
            QVERIFY(bytesInSteps(packed::packMatrix("m", matrix, row.coding()).scales, step) == scales);
        }
    }

    void valuesOfAnySizeComeBack_data() { addCodingCases(); }
    void valuesOfAnySizeComeBack() {
        QFETCH(CodingCase, row);
        const bool isHalf = row.coding().scaleType == types::f16;
        for (const float deviation : {isHalf ? 1e-3F : 1e-25F, isHalf ? 1e4F : 1e25F}) {
            const Floats values = row.noise(deviation);
            const TensorData result = packed::packMatrix("m", matrixOf(row.shape, values), row.coding()).values;
            QVERIFY(errorBetween(valuesOf(result), values) < row.mostError);
        }
        const Floats zeros(std::ssize(row.noise()), 0);
        const packed::PackedMatrix empty = packed::packMatrix("m", matrixOf(row.shape, zeros), row.coding());
        QCOMPARE(valuesOf(empty.values), zeros);
        QVERIFY(!valuesOf(empty.scales).contains(0));
    }

    void whatIsNoNumberIsRefused_data() { addCodingCases(); }
    void whatIsNoNumberIsRefused() {
        QFETCH(CodingCase, row);
        for (const float bad : {small_floats::notANumber, -small_floats::infinity}) {
            Floats values = row.noise();
            values.back() = bad;
            const packed::PackedMatrix matrix =
                packed::packMatrix("up.weight", matrixOf(row.shape, values), row.coding());
            VERIFY_SAYS(errorOf([&] { bytesInSteps(matrix.codes, largestSize); }), "up.weight", "NaN");
        }
    }

    void everyFp8LevelIsItsOwnCodeAndTiesGoToTheEvenOne() {
        const auto codeOf = [](float position) {
            uint8_t code = 0;
            scaled::storeCodes(Coding::Codes::Fp8, std::array{position}, &code);
            return int{code};
        };
        for (int code = 1; code < 0x7F; ++code) {
            QCOMPARE(codeOf(small_floats::e4m3[code]), code);
            QCOMPARE(codeOf(-small_floats::e4m3[code]), code | 0x80);
            QCOMPARE(codeOf((small_floats::e4m3[code - 1] + small_floats::e4m3[code]) / 2), code & ~1);
        }
        QCOMPARE(codeOf(1e9F), 0x7E);
    }
};

WEIGHTSMITH_TEST(PackerTest)
#include "packer_test.moc"
