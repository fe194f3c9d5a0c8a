#pragma once

#include "core/base/bytes.h"

#include <QString>

#include <atomic>
#include <memory>

namespace ws {

class InputFile;
using FilePtr = std::shared_ptr<const InputFile>;

/// An open file, read by position from any thread. It is never mapped: a mapped file that another program truncates
/// raises SIGBUS, where a read gives an error.
class InputFile {
public:
    static FilePtr open(const QString& path);

    /// Call before replacing `path` ourselves. Models that have it open go on reading the old contents.
    static void expectReplacement(const QString& path);

    ~InputFile();
    Q_DISABLE_COPY_MOVE(InputFile)

    /// Absolute, with links unresolved.
    const QString& path() const { return m_path; }
    QString name() const;
    uint64_t size() const { return m_stamp.size; }
    int descriptor() const { return m_descriptor; }

    /// Whether `path` leads to this file, through links or not.
    bool isAt(const QString& path) const;

    void read(uint64_t offset, Bytes into) const;

    /// Up to `size` bytes; fewer where the file ends first.
    std::string readUpTo(uint64_t offset, uint64_t size) const;

    /// Throws a SourceChanged error when another program has rewritten, replaced or removed the file.
    void verifyUnchanged() const;

private:
    struct Stamp {
        uint64_t device = 0;
        uint64_t inode = 0;
        uint64_t size = 0;
        int64_t modifiedSeconds = 0;
        int64_t modifiedNanoseconds = 0;
        bool operator==(const Stamp&) const = default;
    };

    InputFile(QString path, int descriptor);
    Stamp currentStamp() const;

    QString m_path;
    int m_descriptor;
    Stamp m_stamp;
    std::atomic<bool> m_replacedByUs = false;
};

/// The absolute form of a path, without a trailing slash. Links stay unresolved, except where `..` steps out of one.
QString absolutePath(const QString& path);

/// The operating system's words for errno.
QString systemError();

} // namespace ws
