#include "core/io/output_file.h"

#include "core/base/error.h"
#include "core/base/scratch.h"
#include "core/io/local_file.h"
#include "core/io/platform.h"

#include <QDir>
#include <QFile>
#include <QFileInfo>
#include <QRandomGenerator>

#include <cerrno>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

namespace ws {
namespace {

constexpr auto partialPrefix = "/.weightsmith-partial-";
constexpr size_t rangesInFlight = 4;

} // namespace

OutputFile::OutputFile(const QString& folder, QString label, uint64_t size)
    : m_label(std::move(label)), m_descriptor(platform::openUnnamed(folder)) {
    if (m_descriptor < 0) {
        m_hiddenPath = partialPathIn(folder);
        m_descriptor = ::open(QFile::encodeName(m_hiddenPath).constData(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0666);
    }
    if (m_descriptor < 0)
        failWriting();
    // Padding is never written: it is the zeros that this leaves.
    if (::ftruncate(m_descriptor, static_cast<off_t>(size)) != 0) {
        const int cause = errno;
        ::close(m_descriptor);
        if (!m_hiddenPath.isEmpty())
            QFile::remove(m_hiddenPath);
        errno = cause;
        failWriting();
    }
}

OutputFile::~OutputFile() {
    ::close(m_descriptor);
    if (!m_hiddenPath.isEmpty())
        QFile::remove(m_hiddenPath);
}

void OutputFile::failWriting() const {
    const QString reason = systemError();
    fail("Cannot write %1: %2.", m_label, reason);
}

void OutputFile::write(uint64_t offset, ConstBytes bytes) {
    while (!bytes.empty()) {
        const ssize_t put = ::pwrite(m_descriptor, bytes.data(), bytes.size(), static_cast<off_t>(offset));
        if (put < 0 && errno == EINTR)
            continue;
        if (put <= 0)
            failWriting();
        offset += static_cast<uint64_t>(put);
        bytes = bytes.subspan(static_cast<size_t>(put));
    }
}

void OutputFile::copy(uint64_t offset, const InputFile& from, uint64_t fromOffset, uint64_t size) {
    const uint64_t copied =
        from.isRemote() ? 0 : platform::copyRange(from.descriptor(), fromOffset, m_descriptor, offset, size);
    if (copied == size)
        return;
    // Whatever stopped the kernel either does not stop a plain read and write, or is reported by them.
    const Scratch<uint8_t> rest(size - copied);
    from.read(fromOffset + copied, rest.span());
    write(offset + copied, rest.span());
}

void OutputFile::release(uint64_t offset, uint64_t size) {
    platform::startWriteback(m_descriptor, offset, size);
    std::unique_lock lock(m_mutex);
    m_inFlight.push_back({offset, size});
    if (m_inFlight.size() <= rangesInFlight)
        return;
    const Range oldest = m_inFlight.front();
    m_inFlight.pop_front();
    lock.unlock();
    awaitDisk(oldest);
}

void OutputFile::awaitDisk(Range range) const {
    if (!platform::finishWriteback(m_descriptor, range.offset, range.size))
        failWriting();
    if (!m_staysCached)
        platform::dropFromCache(m_descriptor, range.offset, range.size);
}

void OutputFile::sync() {
    if (::fsync(m_descriptor) != 0)
        failWriting();
}

FilePtr OutputFile::reopen() const {
    // Out of the page cache, so that reading asks the disk.
    awaitDisk({0, 0});
    const int descriptor = ::fcntl(m_descriptor, F_DUPFD_CLOEXEC, 0);
    if (descriptor < 0)
        failWriting();
    return fileOfDescriptor(descriptor, m_label);
}

void OutputFile::takePermissionsOf(const QString& path) const {
    if (struct stat old{}; ::lstat(QFile::encodeName(path).constData(), &old) == 0 && S_ISREG(old.st_mode))
        ::fchmod(m_descriptor, old.st_mode & 0777);
}

void OutputFile::publishAsNew(const QString& path) {
    const bool isNamed = m_hiddenPath.isEmpty() ? platform::linkUnnamed(m_descriptor, path)
                                                : platform::renameWithoutReplacing(m_hiddenPath, path);
    if (!isNamed && errno == EEXIST)
        refuseIfTaken(path);
    if (!isNamed)
        failWriting();
    m_hiddenPath.clear();
}

void OutputFile::publish(const QString& path) {
    const QByteArray destination = QFile::encodeName(path);
    takePermissionsOf(path);
    if (m_hiddenPath.isEmpty()) {
        if (platform::linkUnnamed(m_descriptor, path))
            return;
        if (errno != EEXIST)
            failWriting();
        m_hiddenPath = partialPathIn(QFileInfo(path).absolutePath());
        if (!platform::linkUnnamed(m_descriptor, m_hiddenPath))
            failWriting();
    }
    InputFile::expectReplacement(path);
    if (::rename(QFile::encodeName(m_hiddenPath).constData(), destination.constData()) != 0)
        failWriting();
    m_hiddenPath.clear();
}

std::unique_ptr<OutputFile> prepareSmallFile(const QString& path, std::string_view bytes) {
    auto file = std::make_unique<OutputFile>(QFileInfo(absolutePath(path)).path(), path, bytes.size());
    file->write(0, bytesOf(bytes));
    file->sync();
    return file;
}

void writeSmallFile(const QString& path, std::string_view bytes) {
    prepareSmallFile(path, bytes)->publish(path);
    syncFolder(QFileInfo(path).absolutePath());
}

QString partialPathIn(const QString& folder) {
    return folder + partialPrefix + QString::number(QRandomGenerator::system()->generate64(), 16);
}

bool isPartialPath(const QString& path) {
    return QFileInfo(path).absoluteFilePath().contains(partialPrefix);
}

std::optional<uint64_t> freeBytesIn(const QString& folder) {
    struct statvfs disk{};
    if (::statvfs(QFile::encodeName(folder).constData(), &disk) != 0 || disk.f_blocks == 0)
        return std::nullopt;
    return uint64_t{disk.f_bavail} * disk.f_frsize;
}

void verifyWritable(const QString& folder, uint64_t bytes) {
    const QByteArray path = QFile::encodeName(folder);
    if (!QFileInfo(folder).isDir())
        fail("The folder %1 does not exist. Create it, or choose another place.", folder);
    if (::access(path.constData(), W_OK | X_OK) != 0) {
        const QString reason = systemError();
        fail("Cannot write in the folder %1: %2. Choose another place.", folder, reason);
    }
    if (const std::optional<uint64_t> available = freeBytesIn(folder); available && *available < bytes) {
        fail("The result needs %1, but the disk that holds %2 has only %3 free.", formatBytes(bytes), folder,
             formatBytes(*available));
    }
}

void makeFolders(const QString& folder) {
    if (!QDir().mkpath(folder))
        fail("Cannot create the folder %1: %2.", folder, systemError());
}

void syncFolder(const QString& folder) {
    const int descriptor = ::open(QFile::encodeName(folder).constData(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor < 0)
        return;
    // Not every file system can sync a folder, and by now the names are in place.
    ::fsync(descriptor);
    ::close(descriptor);
}

bool pathIsTaken(const QString& path) {
    const QFileInfo entry(path);
    return entry.exists() || entry.isSymLink();
}

void refuseIfTaken(const QString& path) {
    if (pathIsTaken(path))
        fail("%1 appeared meanwhile, and is left as it is. Nothing was written.", path);
}

} // namespace ws
