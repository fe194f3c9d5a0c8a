// The answers in vectors/ are ggml's, ml_dtypes' and numpy's. Each file there describes its own columns.

#include "core/codec/kernels.h"
#include "tests/support/runner.h"

#include <QCryptographicHash>
#include <QFile>
#include <QTest>

#include <hwy/targets.h>

#include <array>
#include <bit>
#include <cmath>

using namespace ws;

namespace {

using Bytes = std::vector<uint8_t>;
using Floats = std::vector<float>;

constexpr float infinity = std::numeric_limits<float>::infinity();
constexpr float notANumber = std::numeric_limits<float>::quiet_NaN();

/// The rows of a file of vectors, each split into its fields. A missing file has none.
QList<QByteArrayList> readVectors(const QString& name) {
    QFile file(QFileInfo(__FILE__).dir().filePath("vectors/" + name));
    QList<QByteArrayList> rows;
    if (!file.open(QIODevice::ReadOnly))
        return rows;
    for (const QByteArray& line : file.readAll().split('\n')) {
        if (!line.isEmpty() && !line.startsWith('#'))
            rows << line.trimmed().split(' ');
    }
    return rows;
}

void addVectorRows(const QString& name) {
    QTest::addColumn<QByteArrayList>("fields");
    const QList<QByteArrayList> rows = readVectors(name);
    QVERIFY2(!rows.isEmpty(), qPrintable(name + " is missing"));
    for (qsizetype row = 0; row < rows.size(); ++row)
        QTest::addRow("%d %s", static_cast<int>(row + 1), rows[row].front().constData()) << rows[row];
}

Type typeNamed(const QByteArray& name) {
    return findType(name.toStdString());
}

template <typename Item>
std::vector<Item> fromHex(const QByteArray& hex) {
    const QByteArray bytes = QByteArray::fromHex(hex);
    std::vector<Item> items(bytes.size() / sizeof(Item));
    std::ranges::copy(bytes, reinterpret_cast<char*>(items.data()));
    return items;
}

template <typename Item>
QByteArray rawView(const std::vector<Item>& items) {
    return QByteArray::fromRawData(reinterpret_cast<const char*>(items.data()), items.size() * sizeof(Item));
}

template <typename Item>
QByteArray toHex(const std::vector<Item>& items) {
    return rawView(items).toHex();
}

template <typename Item>
QByteArray digest(const std::vector<Item>& items) {
    return QCryptographicHash::hash(rawView(items), QCryptographicHash::Sha256).toHex();
}

/// The top bytes of SplitMix64 from seed 0.
Bytes randomBytes(size_t count) {
    Bytes bytes(count);
    uint64_t state = 0;
    for (uint8_t& byte : bytes) {
        state += 0x9E3779B97F4A7C15;
        const uint64_t word = (state ^ state >> 30) * 0xBF58476D1CE4E5B9;
        byte = static_cast<uint8_t>((word ^ word >> 27) * 0x94D049BB133111EB >> 56);
    }
    return bytes;
}

Bytes every16BitCode() {
    Bytes bytes;
    for (int code = 0; code < 65536; ++code)
        bytes.insert(bytes.end(), {static_cast<uint8_t>(code), static_cast<uint8_t>(code >> 8)});
    return bytes;
}

// In both directions the stored bytes lie at an odd address and end with their allocation, where ASan watches.

/// Every NaN comes back as the same one, as in the vectors.
Floats decoded(Type type, std::span<const uint8_t> stored) {
    Bytes shifted(stored.size() + 1);
    std::ranges::copy(stored, shifted.begin() + 1);
    const size_t blocks = stored.size() / type->blockBytes;
    Floats values(blocks * type->blockSize, -1234.5F);
    type->decode(shifted.data() + 1, values.data(), blocks);
    std::ranges::replace_if(values, [](float value) { return std::isnan(value); }, notANumber);
    return values;
}

Bytes encoded(Type type, const Floats& values) {
    const size_t blocks = values.size() / type->blockSize;
    Bytes shifted(blocks * type->blockBytes + 1, 0xAA);
    type->encode({values.data()}, shifted.data() + 1, blocks);
    return {shifted.begin() + 1, shifted.end()};
}

QSet<QByteArray> typesIn(const QString& name) {
    QSet<QByteArray> names;
    for (const QByteArrayList& fields : readVectors(name))
        names << fields.front();
    return names;
}

} // namespace

/// Every test runs once for each instruction set that the processor has.
class CodecTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void initTestCase_data() {
        QTest::addColumn<qint64>("target");
        for (const auto target : hwy::SupportedAndGeneratedTargets())
            QTest::newRow(hwy::TargetName(target)) << static_cast<qint64>(target);
    }

    void init() {
        QFETCH_GLOBAL(const qint64, target);
        hwy::SetSupportedTargetsForTest(target);
    }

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
        const QSet<QByteArray> encoders = typesIn("encoded.txt");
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
        const Bytes stored = fromHex<uint8_t>(fields[1]);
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
        const Bytes stored =
            fields[1] == "counting" ? every16BitCode() : randomBytes(fields[2].toULongLong() * type->blockBytes);
        QCOMPARE(digest(decoded(type, stored)), fields[3]);
    }

    void decodesQ2ZeroByItsFormula() {
        const Type type = ggmlType(42);
        QCOMPARE(type, findType("Q2_0"));
        QCOMPARE(type->blockSize, 64U);
        QCOMPARE(type->blockBytes, 18U);

        const std::array<std::pair<uint16_t, float>, 4> scales{
            {{0x3C00, 1}, {0xB500, -0.3125F}, {0x0001, 0x1p-24F}, {0x7BFF, 65504}}};
        Bytes stored = randomBytes(scales.size() * 18);
        Floats expected;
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

    void encodesAtEveryLength_data() { addVectorRows("encoded.txt"); }

    void encodesAtEveryLength() {
        QFETCH(const QByteArrayList, fields);
        const Type type = typeNamed(fields[0]);
        const Floats values = fromHex<float>(fields[2]);
        QCOMPARE(countUnfit(type, values), 0U);
        QCOMPARE(toHex(encoded(type, values)), fields[3]);
        for (size_t blocks = 0; blocks < values.size() / type->blockSize; ++blocks) {
            QCOMPARE(toHex(encoded(type, Floats(values.begin(), values.begin() + blocks * type->blockSize))),
                     fields[3].first(blocks * type->blockBytes * 2));
        }
    }

    void encodesEveryCodeAndTie_data() { addVectorRows("encoded_digests.txt"); }

    void encodesEveryCodeAndTie() {
        QFETCH(const QByteArrayList, fields);
        static const Floats values = [] {
            Floats sweep(3 << 20);
            for (uint32_t i = 0; i < sweep.size(); ++i)
                sweep[i] = std::bit_cast<float>((i / 3 << 12) + i % 3 - 1);
            return sweep;
        }();
        QCOMPARE(digest(encoded(typeNamed(fields[0]), values)), fields[1]);
    }

    void countsUnfitValues_data() {
        QTest::addColumn<QByteArray>("name");
        QTest::addColumn<float>("value");
        QTest::addColumn<bool>("isUnfit");
        const auto add = [](const char* name, float value, bool isUnfit) {
            QTest::addRow("%s %a", name, value) << QByteArray(name) << value << isUnfit;
        };
        for (const auto& [name, largest] :
             {std::pair{"F16", 65504.F}, {"BF16", 0x1.FEp127F}, {"Q8_0", 65504.F * 127}}) {
            add(name, largest, false);
            add(name, std::nextafter(largest, infinity), true);
            add(name, std::numeric_limits<float>::max(), true);
        }
        add("F32", std::numeric_limits<float>::max(), false);
        for (const float special : {infinity, notANumber}) {
            for (const char* name : {"F32", "F16", "BF16"})
                add(name, special, false);
            add("Q8_0", special, true);
        }
    }

    void countsUnfitValues() {
        QFETCH(const QByteArray, name);
        QFETCH(const float, value);
        QFETCH(const bool, isUnfit);
        const Type type = typeNamed(name);
        constexpr size_t length = 71;
        for (size_t position = 0; position < length; ++position) {
            Floats values(length, 0.25F);
            values[position] = position % 2 == 0 ? value : -value;
            QCOMPARE(countUnfit(type, values), isUnfit ? 1U : 0U);
            QCOMPARE(countUnfit(type, Floats(position, value)), isUnfit ? position : 0U);
        }
    }
};

WEIGHTSMITH_TEST(CodecTest)
#include "codec_test.moc"
