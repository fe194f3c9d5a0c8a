#include "core/base/fingerprint.h"

#include <QByteArray>

#include <xxhash.h>

namespace ws {

void Fingerprint::add(ConstBytes bytes) {
    m_hash = XXH3_64bits_withSeed(bytes.data(), bytes.size(), m_hash);
}

std::string Fingerprint::text() const {
    return QByteArray::number(static_cast<qulonglong>(m_hash), 16).rightJustified(16, '0').toStdString();
}

} // namespace ws
