#include "core/io/local_file.h"

#include "core/base/error.h"
#include "core/base/thread_pool.h"

#include <QFileInfo>

#include <map>
#include <mutex>

namespace ws {
namespace {

class LocalFile;

struct OpenFiles {
    std::mutex mutex;
    std::multimap<uint64_t, LocalFile*> byInode;
};

OpenFiles& openFiles() {
    static OpenFiles files;
    return files;
}

// The last close of a deleted or replaced file frees its blocks. That takes long enough to freeze the window.
void closeWithoutWaiting(platform::File file) {
    constexpr uint64_t slowToFree = 32 << 20;
    if (file.hasName() || file.stamp().size < slowToFree)
        return;
    // Without a thread, it is closed here.
    std::ignore = attempt([&] { startThread([closing = std::move(file)] {}).detach(); });
}

/// It is never mapped: a mapped file that another program truncates raises SIGBUS, where a read gives an error.
class LocalFile : public InputFile {
public:
    LocalFile(QString path, platform::File file)
        : InputFile(std::move(path)), m_file(std::move(file)), m_stamp(m_file.stamp()) {
        const std::scoped_lock lock(openFiles().mutex);
        openFiles().byInode.emplace(m_stamp.inode, this);
    }

    ~LocalFile() override {
        {
            const std::scoped_lock lock(openFiles().mutex);
            auto entry = openFiles().byInode.lower_bound(m_stamp.inode);
            while (entry->second != this)
                ++entry;
            openFiles().byInode.erase(entry);
        }
        closeWithoutWaiting(std::move(m_file));
    }

    uint64_t size() const override { return m_stamp.size; }
    const platform::File* onDisk() const override { return &m_file; }

    bool isAt(const QString& path) const override {
        const auto stamp = platform::stampBehind(path.toStdString());
        return stamp && stamp->isSameFileAs(m_stamp);
    }

    void read(uint64_t offset, Bytes into) const override {
        const auto got = m_file.read(offset, into);
        if (!got)
            fail("Cannot read %1: %2.", path(), systemError(got.error()));
        if (*got < into.size())
            failChanged("%1 has become shorter since it was opened. Open it again.");
    }

    void verifyUnchanged() const override {
        if (m_file.stamp() != m_stamp)
            failChanged("%1 has changed since it was opened. Open it again.");
        if (m_replacedByUs || isAt(path()))
            return;
        failChanged(QFileInfo::exists(path()) ? "%1 has been replaced since it was opened. Open it again."
                                              : "%1 has been moved or deleted since it was opened.");
    }

    void noteReplacementOn(uint64_t device) { m_replacedByUs = m_replacedByUs || device == m_stamp.device; }

private:
    [[noreturn]] void failChanged(const char* text) const {
        throw Error(msg(text, path()), Error::Kind::SourceChanged);
    }

    platform::File m_file;
    platform::EntryStamp m_stamp;
    std::atomic<bool> m_replacedByUs = false;
};

} // namespace

FilePtr inputFileOf(platform::File file, const QString& path) {
    return std::make_shared<LocalFile>(path, std::move(file));
}

FilePtr InputFile::open(const QString& path) {
    // Every shard stays open, and a model may have more of them than the usual limit of 1,024.
    static std::once_flag once;
    std::call_once(once, platform::raiseOpenFileLimit);

    platform::File::Opened file = platform::File::openToRead(path.toStdString());
    if (!file) {
        if (const QFileInfo link(path); link.isSymLink() && !link.exists())
            fail("%1 is a link to %2, which does not exist.", path, link.symLinkTarget());
        fail("Cannot open %1: %2.", path, systemError(file.error()));
    }
    if (!file->isRegular())
        fail("%1 is not a regular file.", path);
    return inputFileOf(std::move(*file), absolutePath(path));
}

void InputFile::expectReplacement(const QString& path) {
    const auto stamp = platform::stampBehind(path.toStdString());
    if (!stamp)
        return;
    const std::scoped_lock lock(openFiles().mutex);
    for (auto [entry, end] = openFiles().byInode.equal_range(stamp->inode); entry != end; ++entry)
        entry->second->noteReplacementOn(stamp->device);
}

} // namespace ws
