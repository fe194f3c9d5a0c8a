#pragma once

#include "core/codec/type.h"

#include <QCryptographicHash>
#include <QDir>
#include <QFile>
#include <QTest>

#include <hwy/targets.h>

#include <cmath>

/// Reads the files in this folder and calls the kernels that they judge. Each file describes its own columns.
namespace ws::vectors {

using Stored = std::vector<uint8_t>;
using FloatVector = std::vector<float>;

constexpr float infinity = std::numeric_limits<float>::infinity();
constexpr float notANumber = std::numeric_limits<float>::quiet_NaN();

/// The rows of a file of vectors, each split into its fields. A missing file has none.
inline QList<QByteArrayList> readVectors(const QString& name) {
    QFile file(QFileInfo(__FILE__).dir().filePath(name));
    QList<QByteArrayList> rows;
    if (!file.open(QIODevice::ReadOnly))
        return rows;
    for (const QByteArray& line : file.readAll().split('\n')) {
        if (!line.isEmpty() && !line.startsWith('#'))
            rows << line.trimmed().split(' ');
    }
    return rows;
}

inline void addVectorRows(const QString& name) {
    QTest::addColumn<QByteArrayList>("fields");
    const QList<QByteArrayList> rows = readVectors(name);
    QVERIFY2(!rows.isEmpty(), qPrintable(name + " is missing"));
    for (qsizetype row = 0; row < rows.size(); ++row)
        QTest::addRow("%d %s", static_cast<int>(row + 1), rows[row].front().constData()) << rows[row];
}

inline Type typeNamed(const QByteArray& name) {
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
inline Stored randomBytes(size_t count) {
    Stored bytes(count);
    uint64_t state = 0;
    for (uint8_t& byte : bytes) {
        state += 0x9E3779B97F4A7C15;
        const uint64_t word = (state ^ state >> 30) * 0xBF58476D1CE4E5B9;
        byte = static_cast<uint8_t>((word ^ word >> 27) * 0x94D049BB133111EB >> 56);
    }
    return bytes;
}

// In both directions the stored bytes lie at an odd address and end with their allocation, where ASan watches.

/// Every NaN comes back as the same one, as in the vectors.
inline FloatVector decoded(Type type, std::span<const uint8_t> stored) {
    Stored shifted(stored.size() + 1);
    std::ranges::copy(stored, shifted.begin() + 1);
    const size_t blocks = stored.size() / type->blockBytes;
    FloatVector values(blocks * type->blockSize, -1234.5F);
    type->decode(shifted.data() + 1, values.data(), blocks);
    std::ranges::replace_if(values, [](float value) { return std::isnan(value); }, notANumber);
    return values;
}

inline Stored encoded(Type type, const FloatVector& values, const FloatVector& importance = {}) {
    const size_t blocks = values.size() / type->blockSize;
    Stored shifted(blocks * type->blockBytes + 1, 0xAA);
    type->encode({values.data(), importance.empty() ? nullptr : importance.data()}, shifted.data() + 1, blocks);
    return {shifted.begin() + 1, shifted.end()};
}

/// Makes every test of a class run once for each instruction set that the processor has.
inline void addInstructionSetRows() {
    QTest::addColumn<qint64>("target");
    for (const auto target : hwy::SupportedAndGeneratedTargets())
        QTest::newRow(hwy::TargetName(target)) << static_cast<qint64>(target);
}

inline void useInstructionSetOfRow() {
    QFETCH_GLOBAL(const qint64, target);
    hwy::SetSupportedTargetsForTest(target);
}

} // namespace ws::vectors
