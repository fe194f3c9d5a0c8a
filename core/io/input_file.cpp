#include "core/io/input_file.h"

#include "core/base/error.h"

#include <QDir>
#include <QRegularExpression>

#include <cerrno>
#include <filesystem>

namespace ws {

QString InputFile::name() const {
    return fileNameOf(m_path);
}

std::string InputFile::readUpTo(uint64_t offset, uint64_t most) const {
    std::string bytes(std::min(most, size() - std::min(offset, size())), '\0');
    read(offset, writableBytes(std::span(bytes)));
    return bytes;
}

bool isAddress(const QString& path) {
    static const QRegularExpression scheme(R"(^\s*[a-zA-Z][a-zA-Z0-9+.-]*://)");
    return path.contains("://") && scheme.match(path).hasMatch();
}

QString absolutePath(const QString& path) {
    if (!QDir::isAbsolutePath(path) && QDir::currentPath().isEmpty())
        fail("%1 is relative to the current folder, which has been deleted. Change to another folder.", path);
    const QString full = QDir::isAbsolutePath(path) ? path : QDir::currentPath() + '/' + path;
    const qsizetype step = (full + '/').lastIndexOf("/../");
    if (step < 0)
        return QDir::cleanPath(full);
    std::error_code failure;
    const auto parent = std::filesystem::canonical(QFile::encodeName(full.left(step + 3)).constData(), failure);
    return QDir::cleanPath(failure ? full : QFile::decodeName(parent.c_str()) + full.mid(step + 3));
}

QString systemError() {
    return qt_error_string(errno);
}

} // namespace ws
