#include "core/io/input_file.h"

#include "core/base/error.h"

#include <QDir>
#include <QFileInfo>

#include <cerrno>
#include <fcntl.h>
#include <filesystem>
#include <map>
#include <mutex>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

namespace ws {
namespace {

struct OpenFiles {
    std::mutex mutex;
    std::multimap<uint64_t, InputFile*> byInode;
};

OpenFiles& openFiles() {
    static OpenFiles files;
    return files;
}

// Every shard stays open, and a model may have more of them than the usual soft limit of 1,024.
void raiseDescriptorLimit() {
    rlimit limit{};
    if (::getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return;
    limit.rlim_cur = std::max(limit.rlim_cur, std::min<rlim_t>(limit.rlim_max, 1 << 17));
    ::setrlimit(RLIMIT_NOFILE, &limit);
}

[[noreturn]] void failChanged(const char* text, const QString& path) {
    throw Error(msg(text, path), Error::Kind::SourceChanged);
}

} // namespace

QString absolutePath(const QString& path) {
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

FilePtr InputFile::open(const QString& path) {
    static std::once_flag once;
    std::call_once(once, raiseDescriptorLimit);

    // Without O_NONBLOCK, opening a named pipe would wait for a writer.
    const int descriptor = ::open(QFile::encodeName(path).constData(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) {
        const QString reason = systemError();
        if (const QFileInfo link(path); link.isSymLink() && !link.exists())
            fail("%1 is a link to %2, which does not exist.", path, link.symLinkTarget());
        fail("Cannot open %1: %2.", path, reason);
    }
    FilePtr file(new InputFile(absolutePath(path), descriptor));
    struct stat status{};
    if (::fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode))
        fail("%1 is not a regular file.", path);
    return file;
}

InputFile::InputFile(QString path, int descriptor)
    : m_path(std::move(path)), m_descriptor(descriptor), m_stamp(currentStamp()) {
    const std::scoped_lock lock(openFiles().mutex);
    openFiles().byInode.emplace(m_stamp.inode, this);
}

InputFile::~InputFile() {
    {
        const std::scoped_lock lock(openFiles().mutex);
        auto entry = openFiles().byInode.lower_bound(m_stamp.inode);
        while (entry->second != this)
            ++entry;
        openFiles().byInode.erase(entry);
    }
    ::close(m_descriptor);
}

void InputFile::expectReplacement(const QString& path) {
    struct stat status{};
    if (::stat(QFile::encodeName(path).constData(), &status) != 0)
        return;
    const std::scoped_lock lock(openFiles().mutex);
    for (auto [entry, end] = openFiles().byInode.equal_range(status.st_ino); entry != end; ++entry) {
        if (entry->second->m_stamp.device == status.st_dev)
            entry->second->m_replacedByUs = true;
    }
}

QString InputFile::name() const {
    return fileNameOf(m_path);
}

bool InputFile::isAt(const QString& path) const {
    struct stat status{};
    return ::stat(QFile::encodeName(path).constData(), &status) == 0 && status.st_dev == m_stamp.device &&
           status.st_ino == m_stamp.inode;
}

InputFile::Stamp InputFile::currentStamp() const {
    struct stat status{};
    if (::fstat(m_descriptor, &status) != 0)
        return {};
    return {status.st_dev, status.st_ino, static_cast<uint64_t>(status.st_size), status.st_mtim.tv_sec,
            status.st_mtim.tv_nsec};
}

void InputFile::read(uint64_t offset, Bytes into) const {
    while (!into.empty()) {
        const ssize_t got = ::pread(m_descriptor, into.data(), into.size(), static_cast<off_t>(offset));
        if (got < 0 && errno == EINTR)
            continue;
        if (got < 0)
            fail("Cannot read %1: %2.", m_path, systemError());
        if (got == 0)
            failChanged("%1 has become shorter since it was opened. Open it again.", m_path);
        offset += static_cast<uint64_t>(got);
        into = into.subspan(static_cast<size_t>(got));
    }
}

std::string InputFile::readUpTo(uint64_t offset, uint64_t size) const {
    std::string bytes(std::min(size, m_stamp.size - std::min(offset, m_stamp.size)), '\0');
    read(offset, writableBytes(std::span(bytes)));
    return bytes;
}

void InputFile::verifyUnchanged() const {
    if (currentStamp() != m_stamp)
        failChanged("%1 has changed since it was opened. Open it again.", m_path);
    if (m_replacedByUs || isAt(m_path))
        return;
    if (QFileInfo::exists(m_path))
        failChanged("%1 has been replaced since it was opened. Open it again.", m_path);
    failChanged("%1 has been moved or deleted since it was opened.", m_path);
}

} // namespace ws
