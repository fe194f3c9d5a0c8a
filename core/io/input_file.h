#pragma once

#include "core/base/bytes.h"
#include "core/platform/file.h"

#include <QString>

#include <atomic>
#include <memory>

namespace ws {

class InputFile;
using FilePtr = std::shared_ptr<const InputFile>;

/// An open file, on a disk or a server, read by position from any thread.
class InputFile {
public:
    /// A file on a disk.
    static FilePtr open(const QString& path);

    /// Call before replacing `path` ourselves. Models that have it open go on reading the old contents.
    static void expectReplacement(const QString& path);

    virtual ~InputFile() = default;
    Q_DISABLE_COPY_MOVE(InputFile)

    /// Absolute, with links unresolved; or an address without its secrets.
    const QString& path() const { return m_path; }
    QString name() const;
    virtual uint64_t size() const = 0;

    /// Null for a file on a server.
    virtual const platform::File* onDisk() const = 0;
    bool isRemote() const { return !onDisk(); }

    /// Whether `path` leads to this file, through links or not.
    virtual bool isAt(const QString& path) const = 0;

    /// Whether another program would find this very file under its path.
    bool isInPlace() const { return !isRemote() && isAt(path()); }

    /// Says that a range belongs together, as a tensor does, so that a server is asked for all of it at once.
    virtual void expect(uint64_t /*offset*/, uint64_t /*size*/) const {}

    virtual void read(uint64_t offset, Bytes into) const = 0;

    /// Up to `most` bytes; fewer where the file ends first.
    std::string readUpTo(uint64_t offset, uint64_t most) const;

    /// Throws a SourceChanged error when another program has rewritten, replaced or removed the file.
    virtual void verifyUnchanged() const = 0;

protected:
    explicit InputFile(QString path) : m_path(std::move(path)) {}

private:
    QString m_path;
};

/// Whether the text names something on a server: "https://…" or "hf://…".
bool isAddress(const QString& path);

/// The absolute form of a path, without a trailing slash. Links stay unresolved, except where `..` steps out of one.
QString absolutePath(const QString& path);

/// Of a link itself. Nothing if there is no such entry.
std::optional<platform::EntryStamp> stampOf(const QString& path);

/// The operating system's words for a failure.
QString systemError(std::error_code failure);

/// The same for the call of Qt's that has just failed.
QString systemError();

} // namespace ws
