#pragma once

#include "core/base/bytes.h"
#include "core/net/client.h"

namespace ws::net {

/// Asks a server for ranges of one file, and makes sure that they are those ranges, and of the same file.
class RangeReader {
public:
    /// Messages call the file `label`.
    RangeReader(ClientPtr client, QUrl url, QString label);

    using Sink = std::function<void(uint64_t offset, ConstBytes bytes)>;

    /// Hands over the bytes from `offset` to `end` or the file's end, in order, and goes on where a connection was
    /// lost. Of a small file more may come.
    void fetch(uint64_t offset, uint64_t end, const Sink& sink);

    /// Known after the first fetch.
    std::optional<uint64_t> size() const;

    /// Throws if an answer has shown that the file changed. This asks nothing.
    void verifyUnchanged() const;

private:
    bool receive(Reply& reply, uint64_t& offset, uint64_t end, const Sink& sink);
    void receiveWhole(Reply& reply, uint64_t& offset, uint64_t end, const Sink& sink);
    void recognise(const Reply& reply, std::optional<uint64_t> size);

    ClientPtr m_client;
    QUrl m_url;
    QString m_label;
    mutable std::mutex m_mutex;
    QUrl m_redirected; ///< where the last request ended; asking there spares the Hub's limit on requests
    std::optional<uint64_t> m_size;
    QMap<QString, QByteArray> m_versionByHost;
    std::atomic<bool> m_hasChanged = false;
};

} // namespace ws::net
