#include "core/io/output_file.h"

#include "core/base/error.h"
#include "core/base/scratch.h"
#include "core/io/local_file.h"

#include <QDir>
#include <QFile>
#include <QFileInfo>
#include <QRandomGenerator>

namespace ws {
namespace {

constexpr auto partialPrefix = "/.weightsmith-partial-";
constexpr size_t rangesInFlight = 4;

} // namespace

OutputFile::OutputFile(const QString& folder, QString label, uint64_t size) : m_label(std::move(label)) {
    platform::File::Opened file = platform::File::createUnnamed(folder.toStdString());
    if (!file) {
        m_hiddenPath = partialPathIn(folder);
        file = platform::File::create(m_hiddenPath.toStdString());
    }
    if (!file)
        failWriting(file.error());
    m_file = std::move(*file);
    // Padding is never written: it is the zeros that this leaves.
    if (const std::error_code failure = m_file.resize(size)) {
        discard();
        failWriting(failure);
    }
}

OutputFile::~OutputFile() {
    discard();
}

void OutputFile::discard() {
    m_file = {};
    if (!m_hiddenPath.isEmpty())
        QFile::remove(m_hiddenPath);
}

void OutputFile::failWriting(std::error_code failure) const {
    fail("Cannot write %1: %2.", m_label, systemError(failure));
}

void OutputFile::verify(std::error_code failure) const {
    if (failure)
        failWriting(failure);
}

void OutputFile::write(uint64_t offset, ConstBytes bytes) {
    verify(m_file.write(offset, bytes));
}

void OutputFile::copy(uint64_t offset, const InputFile& from, uint64_t fromOffset, uint64_t size) {
    const uint64_t copied = from.isRemote() ? 0 : m_file.copy(offset, *from.onDisk(), fromOffset, size);
    if (copied == size)
        return;
    // Whatever stopped the kernel either does not stop a plain read and write, or is reported by them.
    const Scratch<uint8_t> rest(size - copied);
    from.read(fromOffset + copied, rest.span());
    write(offset + copied, rest.span());
}

void OutputFile::release(uint64_t offset, uint64_t size) {
    m_file.startWriteback(offset, size);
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
    verify(m_file.finishWriteback(range.offset, range.size));
    if (!m_staysCached)
        m_file.dropFromCache(range.offset, range.size);
}

void OutputFile::sync() {
    verify(m_file.sync());
}

FilePtr OutputFile::reopen() const {
    // Out of the page cache, so that reading asks the disk.
    awaitDisk({0, 0});
    platform::File::Opened file = m_file.duplicate();
    if (!file)
        failWriting(file.error());
    return inputFileOf(std::move(*file), m_label);
}

void OutputFile::takePermissionsOf(const QString& path) const {
    m_file.takePermissionsOf(path.toStdString());
}

void OutputFile::publishAsNew(const QString& path) {
    const std::error_code failure =
        m_hiddenPath.isEmpty() ? m_file.giveName(path.toStdString())
                               : platform::renameWithoutReplacing(m_hiddenPath.toStdString(), path.toStdString());
    if (failure == std::errc::file_exists)
        refuseIfTaken(path);
    verify(failure);
    m_hiddenPath.clear();
}

void OutputFile::publish(const QString& path) {
    takePermissionsOf(path);
    if (m_hiddenPath.isEmpty()) {
        if (const std::error_code failure = m_file.giveName(path.toStdString()); failure != std::errc::file_exists) {
            verify(failure);
            return;
        }
        m_hiddenPath = partialPathIn(QFileInfo(path).absolutePath());
        verify(m_file.giveName(m_hiddenPath.toStdString()));
    }
    InputFile::expectReplacement(path);
    verify(platform::renameOver(m_hiddenPath.toStdString(), path.toStdString()));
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

void verifyWritable(const QString& folder, uint64_t bytes) {
    if (!QFileInfo(folder).isDir())
        fail("The folder %1 does not exist. Create it, or choose another place.", folder);
    if (const std::error_code failure = platform::checkWritable(folder.toStdString()))
        fail("Cannot write in the folder %1: %2. Choose another place.", folder, systemError(failure));
    if (const auto available = platform::freeBytesIn(folder.toStdString()); available && *available < bytes) {
        fail("The result needs %1, but the disk that holds %2 has only %3 free.", formatBytes(bytes), folder,
             formatBytes(*available));
    }
}

void makeFolders(const QString& folder) {
    if (!QDir().mkpath(folder))
        fail("Cannot create the folder %1: %2.", folder, systemError());
}

void syncFolder(const QString& folder) {
    platform::syncFolder(folder.toStdString());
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
