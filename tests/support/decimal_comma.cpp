#include "tests/support/decimal_comma.h"

#include <QTest>

#include <clocale>

namespace ws::test {
namespace {

constexpr auto commaLocaleName = "de_DE.UTF-8";

/// LC_NUMERIC as glibc's localedef compiles it: a magic number, a count, offsets, and items on 4-byte boundaries.
std::string numericCategoryBytes() {
    const std::vector<std::string> items{",", ".", "\3\3", ",", ".", "UTF-8"};
    std::string header = littleEndian<uint32_t>(0x20031115 ^ LC_NUMERIC) + littleEndian<uint32_t>(items.size());
    std::string data;
    for (const std::string& item : items) {
        header += littleEndian<uint32_t>(8 + 4 * items.size() + data.size());
        data += item + std::string(4 - item.size() % 4, '\0');
    }
    return header + data;
}

} // namespace

DecimalComma::DecimalComma() : m_cLocale(std::setlocale(LC_NUMERIC, nullptr)) {
    m_box.write(QString(commaLocaleName) + "/LC_NUMERIC", numericCategoryBytes());
    const QByteArray usualPath = qgetenv("LOCPATH");
    qputenv("LOCPATH", QFile::encodeName(m_box.path()));
    std::setlocale(LC_NUMERIC, commaLocaleName);
    qputenv("LOCPATH", usualPath);
    QLocale::setDefault(QLocale(QLocale::German, QLocale::Germany));
    QCOMPARE(std::localeconv()->decimal_point[0], ',');
    QCOMPARE(QLocale().toString(1234.5), "1.234,5");
}

DecimalComma::~DecimalComma() {
    QLocale::setDefault(m_qtLocale);
    std::setlocale(LC_NUMERIC, m_cLocale.c_str());
}

QStringList DecimalComma::environment() const {
    return {"LOCPATH=" + m_box.path(), "LC_ALL=", "LANG=C.UTF-8", QString("LC_NUMERIC=") + commaLocaleName};
}

} // namespace ws::test
