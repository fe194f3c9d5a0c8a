#include "core/io/local_file.h"

#include "core/base/error.h"
#include "core/base/thread_pool.h"
#include "core/io/platform.h"

#include <QFile>
#include <QFileInfo>

#include <cerrno>
#include <fcntl.h>
#include <map>
#include <mutex>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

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

// Every shard stays open, and a model may have more of them than the usual soft limit of 1,024.
void raiseDescriptorLimit() {
    rlimit limit{};
    if (::getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return;
    limit.rlim_cur = std::max(limit.rlim_cur, std::min<rlim_t>(limit.rlim_max, 1 << 17));
    ::setrlimit(RLIMIT_NOFILE, &limit);
}

// The last close of a deleted or replaced file frees its blocks. That takes long enough to freeze the window.
void closeWithoutWaiting(int descriptor) {
    constexpr off_t slowToFree = 32 << 20;
    struct stat status{};
    const bool isSlow = ::fstat(descriptor, &status) == 0 && status.st_nlink == 0 && status.st_size >= slowToFree;
    const auto closeIt = [descriptor] { ::close(descriptor); };
    if (!isSlow || !attempt([&] { startThread(closeIt).detach(); }))
        closeIt();
}

struct Stamp {
    uint64_t device = 0;
    uint64_t inode = 0;
    uint64_t size = 0;
    std::pair<int64_t, int64_t> modified;

    bool operator==(const Stamp&) const = default;

    static Stamp of(int descriptor) {
        struct stat status{};
        if (::fstat(descriptor, &status) != 0)
            return {};
        return {static_cast<uint64_t>(status.st_dev), status.st_ino, static_cast<uint64_t>(status.st_size),
                platform::modificationTime(descriptor)};
    }
};

/// It is never mapped: a mapped file that another program truncates raises SIGBUS, where a read gives an error.
class LocalFile : public InputFile {
public:
    LocalFile(QString path, int descriptor)
        : InputFile(std::move(path)), m_descriptor(descriptor), m_stamp(Stamp::of(descriptor)) {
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
        closeWithoutWaiting(m_descriptor);
    }

    uint64_t size() const override { return m_stamp.size; }
    int descriptor() const override { return m_descriptor; }

    bool isAt(const QString& path) const override {
        struct stat status{};
        return ::stat(QFile::encodeName(path).constData(), &status) == 0 &&
               static_cast<uint64_t>(status.st_dev) == m_stamp.device && status.st_ino == m_stamp.inode;
    }

    void read(uint64_t offset, Bytes into) const override {
        while (!into.empty()) {
            const ssize_t got = ::pread(m_descriptor, into.data(), into.size(), static_cast<off_t>(offset));
            if (got < 0 && errno == EINTR)
                continue;
            if (got < 0)
                fail("Cannot read %1: %2.", path(), systemError());
            if (got == 0)
                failChanged("%1 has become shorter since it was opened. Open it again.");
            offset += static_cast<uint64_t>(got);
            into = into.subspan(static_cast<size_t>(got));
        }
    }

    void verifyUnchanged() const override {
        if (Stamp::of(m_descriptor) != m_stamp)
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

    int m_descriptor;
    Stamp m_stamp;
    std::atomic<bool> m_replacedByUs = false;
};

} // namespace

FilePtr fileOfDescriptor(int descriptor, const QString& path) {
    return std::make_shared<LocalFile>(path, descriptor);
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
    FilePtr file = fileOfDescriptor(descriptor, absolutePath(path));
    struct stat status{};
    if (::fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode))
        fail("%1 is not a regular file.", path);
    return file;
}

void InputFile::expectReplacement(const QString& path) {
    struct stat status{};
    if (::stat(QFile::encodeName(path).constData(), &status) != 0)
        return;
    const std::scoped_lock lock(openFiles().mutex);
    for (auto [entry, end] = openFiles().byInode.equal_range(status.st_ino); entry != end; ++entry)
        entry->second->noteReplacementOn(status.st_dev);
}

} // namespace ws
