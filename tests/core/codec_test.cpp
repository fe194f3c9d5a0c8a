// The type table and the decoders. The answers in vectors/ are ggml's, ml_dtypes' and numpy's.

#include "core/codec/packed_codes.h"
#include "core/codec/sums.h"
#include "tests/core/vectors/vectors.h"
#include "tests/support/runner.h"

#include <array>
#include <cmath>

using namespace ws;
using namespace ws::vectors;

namespace {

Stored every16BitCode() {
    Stored bytes;
    for (int code = 0; code < 65536; ++code)
        bytes.insert(bytes.end(), {static_cast<uint8_t>(code), static_cast<uint8_t>(code >> 8)});
    return bytes;
}

QSet<QByteArray> typesIn(const QString& name) {
    QSet<QByteArray> names;
    for (const QByteArrayList& fields : readVectors(name))
        names << fields.front();
    return names;
}

} // namespace

class CodecTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void initTestCase_data() { addInstructionSetRows(); }
    void init() { useInstructionSetOfRow(); }
    void cleanup() { hwy::SetSupportedTargetsForTest(0); }

    void hasThePeersSizes_data() { addVectorRows("types.txt"); }

    void hasThePeersSizes() {
        QFETCH(const QByteArrayList, fields);
        const Type type = typeNamed(fields[0]);
        QVERIFY(type);
        QCOMPARE(type->ggmlId, fields[1].toLongLong());
        QCOMPARE(type->blockSize, fields[2].toUInt());
        QCOMPARE(type->blockBytes, fields[3].toUInt());
        QCOMPARE(type->inGguf() ? ggmlType(fields[1].toUInt()) : safetensorsType(type->name), type);
    }

    void hasVectorsForEveryKernel() {
        // Q2_0 is newer than the ggml that made the vectors, and has a test of its own.
        const QSet<QByteArray> decoders = typesIn("decoded.txt") << "Q2_0";
        const QSet<QByteArray> encoders = typesIn("encoded.txt") + typesIn("encoded_weights.txt");
        for (const TypeInfo& type : allTypes()) {
            const QByteArray name(type.name.data(), static_cast<qsizetype>(type.name.size()));
            QVERIFY2(decoders.contains(name) == (type.decode != nullptr), name.constData());
            QVERIFY2(encoders.contains(name) == (type.encode != nullptr), name.constData());
        }
    }

    void decodesAtEveryLength_data() { addVectorRows("decoded.txt"); }

    void decodesAtEveryLength() {
        QFETCH(const QByteArrayList, fields);
        const Type type = typeNamed(fields[0]);
        const Stored stored = fromHex<uint8_t>(fields[1]);
        QCOMPARE(toHex(decoded(type, stored)), fields[2]);
        for (size_t blocks = 0; blocks < stored.size() / type->blockBytes; ++blocks) {
            QCOMPARE(toHex(decoded(type, std::span(stored).first(blocks * type->blockBytes))),
                     fields[2].first(blocks * type->blockSize * 2 * sizeof(float)));
        }
    }

    void decodesInBulk_data() { addVectorRows("decoded_digests.txt"); }

    void decodesInBulk() {
        QFETCH(const QByteArrayList, fields);
        const Type type = typeNamed(fields[0]);
        const Stored stored =
            fields[1] == "counting" ? every16BitCode() : randomBytes(fields[2].toULongLong() * type->blockBytes);
        QCOMPARE(digest(decoded(type, stored)), fields[3]);
    }

    void unpacksAndScalesAtEveryLength() {
        const FloatVector table{-0.0F, 1, 2, 3, 4, 5, 6, 7, -8, 9, 10, 11, 12, 13, 14, 1e-3F};
        for (size_t count = 0; count < 80; count += 2) {
            const auto bytes = randomBytes(count / 2);
            FloatVector expected;
            for (size_t i = 0; i < count; ++i)
                expected.push_back(table[i % 2 == 0 ? bytes[i / 2] % 16 : bytes[i / 2] / 16] *
                                   table[1 + (i + 15) / 20]);
            FloatVector values(count);
            unpackNibbles(bytes.data(), table.data(), values);
            scaleBlocks(values, &table[1], 5, 20);
            QCOMPARE(toHex(values), toHex(expected));
        }
    }

    void unpacksAndScalesInOnePass() {
        const FloatVector scales{0.3F, -7, 0, 1e-3F, 5, 6};
        const auto bytes = randomBytes(48);
        for (const FloatVector& table : {FloatVector{-8, -7, -6, -5, -4, -3, -2, -1, 0, 1, 2, 3, 4, 5, 6, 7},
                                         {0, 0.5, 1, 1.5, 2, 3, 4, 6, -0.0F, -0.5, -1, -1.5, -2, -3, -4, -6}}) {
            for (const size_t width : {16, 32, 48}) {
                FloatVector expected;
                for (size_t i = 0; i < 96; ++i)
                    expected.push_back(table[i % 2 == 0 ? bytes[i / 2] % 16 : bytes[i / 2] / 16] * scales[i / width]);
                FloatVector values(96);
                unpackScaledNibbles(bytes.data(), table.data(), scales.data(), width, values);
                QCOMPARE(toHex(values), toHex(expected));
            }
        }
    }

    void sumsSmallDifferencesToSixDigitsOrNotAtAll() {
        const auto pairOf = [](float size, float error) {
            std::pair<FloatVector, FloatVector> pair;
            for (const uint8_t byte : randomBytes(4096)) {
                pair.second.push_back(size * (static_cast<float>(byte) - 127.3F));
                pair.first.push_back(pair.second.back() * (1 + error * static_cast<float>(byte % 3)));
            }
            return pair;
        };
        const auto angleOf = [](const DifferenceSums& sums) {
            return 1 - sums.products / std::sqrt(sums.valueSquares * sums.referenceSquares);
        };
        for (const float error : {0.0F, 1e-4F, 0.1F}) {
            const auto [values, reference] = pairOf(1e-3F, error);
            const DifferenceSums exact = sumDifferences(values, reference.data());
            const std::optional<DifferenceSums> sums = sumSmallDifferences(values, reference.data());
            QVERIFY(sums);
            const DifferenceSums quick = sums.value_or(DifferenceSums());
            QCOMPARE(quick.unequal, exact.unequal);
            for (const auto field : {&DifferenceSums::low, &DifferenceSums::high, &DifferenceSums::squares,
                                     &DifferenceSums::valueSquares, &DifferenceSums::referenceSquares})
                QVERIFY(std::abs(quick.*field - exact.*field) <= 5e-7 * std::abs(exact.*field));
            QVERIFY(std::abs(angleOf(quick) - angleOf(exact)) <= 1e-3 * angleOf(exact) + 1e-15);
        }
        for (const auto& [size, error] : {std::pair{1e20F, 0.1F}, {1e-25F, 0.1F}, {1, 5}, {std::nanf(""), 0}, {0, 0}}) {
            const auto [values, reference] = pairOf(size, error);
            QVERIFY(!sumSmallDifferences(values, reference.data()));
        }
    }

    void decodesQ2ZeroByItsFormula() {
        const Type type = ggmlType(42);
        QCOMPARE(type, findType("Q2_0"));
        QCOMPARE(type->blockSize, 64U);
        QCOMPARE(type->blockBytes, 18U);

        const std::array<std::pair<uint16_t, float>, 4> scales{
            {{0x3C00, 1}, {0xB500, -0.3125F}, {0x0001, 0x1p-24F}, {0x7BFF, 65504}}};
        Stored stored = randomBytes(scales.size() * 18);
        FloatVector expected;
        auto block = stored.begin();
        for (const auto& [code, scale] : scales) {
            block[0] = static_cast<uint8_t>(code);
            block[1] = static_cast<uint8_t>(code >> 8);
            for (int i = 0; i < 64; ++i)
                expected.push_back(scale * static_cast<float>((block[2 + i / 4] >> 2 * (i % 4) & 3) - 1));
            block += 18;
        }
        QCOMPARE(toHex(decoded(type, stored)), toHex(expected));
    }
};

WEIGHTSMITH_TEST(CodecTest)
#include "codec_test.moc"
