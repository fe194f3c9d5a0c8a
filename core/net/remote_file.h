#pragma once

#include "core/io/input_file.h"
#include "core/net/download.h"

#include <map>

namespace ws::net {

/// A file on a server. Its start, where the header is, is kept in memory. A range that is expected is downloaded as one
/// when any of it is read. Nothing is asked for before something is needed, not even the size.
class RemoteFile : public InputFile {
public:
    RemoteFile(const ClientPtr& client, const QUrl& url, const QString& path)
        : InputFile(path), m_client(client), m_reader(client, url, path) {}

    /// Whether the server has it.
    bool exists() const;

    uint64_t size() const override;
    const platform::File* onDisk() const override { return nullptr; }
    bool isAt(const QString& other) const override { return other == path(); }
    void expect(uint64_t offset, uint64_t size) const override;

    /// Forgets what was expected and has not come, unless someone waits for it. Else a later read of one tensor would
    /// have to wait for all that was once expected together with it.
    void dropExpectations() const;

    void read(uint64_t offset, Bytes into) const override;
    void verifyUnchanged() const override { m_reader.verifyUnchanged(); }

private:
    /// These need m_startMutex.
    void extendStart(uint64_t end) const;
    void requireStart(uint64_t end, bool isProbe = false) const;

    std::shared_ptr<Download> downloadAt(uint64_t offset) const;

    ClientPtr m_client;
    mutable RangeReader m_reader;
    mutable std::mutex m_startMutex;
    mutable std::string m_start;
    mutable bool m_isAbsent = false;
    mutable Spool m_spool;
    mutable std::mutex m_downloadsMutex;
    mutable std::map<uint64_t, std::shared_ptr<Download>> m_downloads; ///< by their first byte; they do not overlap
};

} // namespace ws::net
