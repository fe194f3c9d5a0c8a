#include "core/io/input_file.h"

#include "core/base/error.h"

#include <QDir>
#include <QRegularExpression>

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
    const QString full = QDir::fromNativeSeparators(QDir::isAbsolutePath(path) ? path : QDir::current().filePath(path));
    const qsizetype step = (full + '/').lastIndexOf("/../");
    if (step < 0)
        return QDir::cleanPath(full);
    std::error_code failure;
    const auto parent = std::filesystem::canonical(QFileInfo(full.left(step + 3)).filesystemFilePath(), failure);
    return QDir::cleanPath(failure ? full : QFileInfo(parent).filePath() + full.mid(step + 3));
}

std::optional<platform::EntryStamp> stampOf(const QString& path) {
    return platform::stampOf(path.toStdString());
}

QString systemError(std::error_code failure) {
    return qt_error_string(failure.value());
}

QString systemError() {
    return qt_error_string();
}

} // namespace ws
