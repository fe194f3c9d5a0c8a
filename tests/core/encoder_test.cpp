// The encoders, judged by ggml's bytes where ours are the same, and by its error where they search.

#include "core/codec/kernels.h"
#include "tests/core/vectors/vectors.h"
#include "tests/support/runner.h"

#include <array>
#include <bit>

using namespace ws;
using namespace ws::vectors;

namespace {

constexpr size_t columnCount = 256;
constexpr size_t valueCount = 32 * columnCount;
constexpr float half = 65504;

// clang-format off
constexpr auto limits = std::to_array<std::pair<const char*, float>>({
    {"F16", half}, {"BF16", 0x1.FEp127F},
    {"Q8_0", 127 * half}, {"Q8_1", half / 32}, {"Q8_K", 0x1p127F},
    {"Q5_0", 16 * half}, {"Q5_1", half}, {"Q4_0", 8 * half}, {"Q4_1", half},
    {"Q6_K", 3810 * half}, {"Q5_K", 63 * half}, {"Q4_K", 63 * half}, {"Q3_K", 93 * half}, {"Q2_K", 15 * half},
    {"IQ4_NL", 100 * half}, {"IQ4_XS", 3100 * half}, {"NVFP4", 2688}, {"MXFP4", 0x1.8p127F},
    {"IQ3_S", 31 * half}, {"IQ3_XXS", 31 * half}, {"IQ2_S", 31 * half}, {"IQ2_XS", 31 * half}, {"IQ2_XXS", 31 * half},
    {"IQ1_M", 13 * half}, {"IQ1_S", 13 * half},
    {"TQ2_0", half}, {"TQ1_0", half}, {"Q1_0", half},
});
// clang-format on

/// As encoded_weights.txt describes them.
FloatVector weightsOfKind(const QByteArray& kind) {
    const Stored bytes = randomBytes(4 * valueCount);
    FloatVector values(valueCount);
    for (size_t i = 0; i < valueCount; ++i) {
        const float x =
            static_cast<float>(bytes[4 * i] + bytes[4 * i + 1] + bytes[4 * i + 2] + bytes[4 * i + 3] - 510) / 8192;
        const float positive = std::abs(x) + static_cast<float>(i / columnCount % 4) / 32;
        values[i] = kind == "bell" ? x : kind == "heavy" ? 64 * x * std::abs(x) : positive;
    }
    return values;
}

FloatVector importanceOfColumns() {
    const Stored bytes = randomBytes(columnCount);
    FloatVector importance(valueCount);
    for (size_t i = 0; i < valueCount; ++i)
        importance[i] = static_cast<float>(1 << bytes[i % columnCount] % 8);
    return importance;
}

double weightedErrorOf(Type type, const Stored& stored, const FloatVector& values, const FloatVector& importance) {
    const FloatVector result = decoded(type, stored);
    double squares = 0;
    double weights = 0;
    for (size_t i = 0; i < values.size(); ++i) {
        const double weight = importance.empty() ? 1 : importance[i];
        const double miss = static_cast<double>(result[i]) - values[i];
        squares += weight * miss * miss;
        weights += weight;
    }
    return std::sqrt(squares / weights);
}

void addBlockTypeRows() {
    QTest::addColumn<QByteArray>("name");
    for (const TypeInfo& type : allTypes()) {
        const QByteArray name(type.name.data(), static_cast<qsizetype>(type.name.size()));
        if (type.isBlock() && type.encode)
            QTest::newRow(name.constData()) << name;
    }
}

} // namespace

class EncoderTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void initTestCase_data() { addInstructionSetRows(); }
    void init() { useInstructionSetOfRow(); }
    void cleanup() { hwy::SetSupportedTargetsForTest(0); }

    void encodesAtEveryLength_data() { addVectorRows("encoded.txt"); }

    void encodesAtEveryLength() {
        QFETCH(const QByteArrayList, fields);
        const Type type = typeNamed(fields[0]);
        const FloatVector values = fromHex<float>(fields[2]);
        QCOMPARE(countUnfit(type, values), 0U);
        QCOMPARE(toHex(encoded(type, values)), fields[3]);
        for (size_t blocks = 0; blocks < values.size() / type->blockSize; ++blocks) {
            QCOMPARE(toHex(encoded(type, FloatVector(values.begin(), values.begin() + blocks * type->blockSize))),
                     fields[3].first(blocks * type->blockBytes * 2));
        }
    }

    void encodesEveryCodeAndTie_data() { addVectorRows("encoded_digests.txt"); }

    void encodesEveryCodeAndTie() {
        QFETCH(const QByteArrayList, fields);
        static const FloatVector values = [] {
            FloatVector sweep(3 << 20);
            for (uint32_t i = 0; i < sweep.size(); ++i)
                sweep[i] = std::bit_cast<float>((i / 3 << 12) + i % 3 - 1);
            return sweep;
        }();
        QCOMPARE(digest(encoded(typeNamed(fields[0]), values)), fields[1]);
    }

    void encodesWeightsAsWellAsGgml_data() { addVectorRows("encoded_weights.txt"); }

    void encodesWeightsAsWellAsGgml() {
        QFETCH(const QByteArrayList, fields);
        const Type type = typeNamed(fields[0]);
        const FloatVector values = weightsOfKind(fields[1]);
        const FloatVector importance = fields[2] == "weighted" ? importanceOfColumns() : FloatVector();
        const Stored stored = encoded(type, values, importance);
        QCOMPARE_LE(weightedErrorOf(type, stored, values, importance), fields[3].toDouble());
        if (fields[4] != "-")
            QCOMPARE(digest(stored), fields[4]);
    }

    void encodesEachBlockOnItsOwn_data() { addBlockTypeRows(); }

    // This is why no way of sharing a tensor between threads can change its bytes.
    void encodesEachBlockOnItsOwn() {
        QFETCH(const QByteArray, name);
        const Type type = typeNamed(name);
        const auto part = [](const auto& all, size_t first, size_t count, size_t each) {
            return all.empty() ? all : std::vector(all.begin() + first * each, all.begin() + (first + count) * each);
        };
        const FloatVector values = weightsOfKind("heavy");
        for (const FloatVector& importance : {FloatVector(), importanceOfColumns()}) {
            const Stored whole = encoded(type, values, importance);
            for (const auto& [first, count] : {std::pair{0, 0}, {0, 1}, {1, 3}, {5, 17}}) {
                QCOMPARE(toHex(encoded(type, part(values, first, count, type->blockSize),
                                       part(importance, first, count, type->blockSize))),
                         toHex(part(whole, first, count, type->blockBytes)));
            }
        }
    }

    void followsImportance_data() { addBlockTypeRows(); }

    void followsImportance() {
        QFETCH(const QByteArray, name);
        const Type type = typeNamed(name);
        const FloatVector values = weightsOfKind("bell");
        const FloatVector importance = importanceOfColumns();
        const Stored plain = encoded(type, values);
        const Stored weighted = encoded(type, values, importance);
        if (name.startsWith("Q8_"))
            QCOMPARE(digest(weighted), digest(plain));
        else
            QCOMPARE_LT(weightedErrorOf(type, weighted, values, importance),
                        weightedErrorOf(type, plain, values, importance));
    }

    void keepsZerosAndItsLargestValues_data() { addBlockTypeRows(); }

    void keepsZerosAndItsLargestValues() {
        QFETCH(const QByteArray, name);
        const Type type = typeNamed(name);
        for (const FloatVector& importance :
             {FloatVector(), FloatVector(columnCount, 0), FloatVector(columnCount, 1)}) {
            for (const float value : {0.0F, type->largest, -type->largest}) {
                const FloatVector values(columnCount, value);
                QCOMPARE_LE(weightedErrorOf(type, encoded(type, values, importance), values, {}),
                            std::abs(value) / 1024.0);
            }
        }
    }

    void hasALimitForEveryBlockType_data() { addBlockTypeRows(); }

    void hasALimitForEveryBlockType() {
        QFETCH(const QByteArray, name);
        QVERIFY(std::ranges::any_of(limits, [&](const auto& limit) { return name == limit.first; }));
    }

    void countsUnfitValues_data() {
        QTest::addColumn<QByteArray>("name");
        QTest::addColumn<float>("value");
        QTest::addColumn<bool>("isUnfit");
        const auto add = [](const char* name, float value, bool isUnfit) {
            QTest::addRow("%s %a", name, value) << QByteArray(name) << value << isUnfit;
        };
        for (const auto& [name, largest] : limits) {
            add(name, largest, false);
            add(name, std::nextafter(largest, infinity), true);
            add(name, std::numeric_limits<float>::max(), true);
            for (const float special : {infinity, notANumber})
                add(name, special, typeNamed(name)->isBlock());
        }
        for (const float value : {std::numeric_limits<float>::max(), infinity, notANumber})
            add("F32", value, false);
    }

    void countsUnfitValues() {
        QFETCH(const QByteArray, name);
        QFETCH(const float, value);
        QFETCH(const bool, isUnfit);
        const Type type = typeNamed(name);
        constexpr size_t length = 71;
        for (size_t position = 0; position < length; ++position) {
            FloatVector values(length, 0.25F);
            values[position] = position % 2 == 0 ? value : -value;
            QCOMPARE(countUnfit(type, values), isUnfit ? 1U : 0U);
            QCOMPARE(countUnfit(type, FloatVector(position, value)), isUnfit ? position : 0U);
        }
    }
};

WEIGHTSMITH_TEST(EncoderTest)
#include "encoder_test.moc"
