#include "core/net/remote_file.h"

namespace ws::net {

// A header's length is not known beforehand, so each request doubles what is there, up to a limit on the excess.
void RemoteFile::extendStart(uint64_t end) const {
    constexpr uint64_t firstBytes = 1 << 13;
    constexpr uint64_t mostAhead = 1 << 21;
    if (end <= m_start.size())
        return;
    const uint64_t ahead = std::clamp<uint64_t>(m_start.size(), firstBytes, mostAhead);
    m_reader.fetch(m_start.size(), std::max(end, m_start.size() + ahead), [this](uint64_t, ConstBytes bytes) {
        m_start.append(bytes.begin(), bytes.end());
        runningJob().progress->headerBytes += bytes.size();
    });
}

void RemoteFile::requireStart(uint64_t end, bool isProbe) const {
    try {
        extendStart(end);
    } catch (const Error& error) {
        // Some stores deny whatever they do not have.
        const auto* refusal = dynamic_cast<const Refusal*>(&error);
        const int status = refusal ? refusal->status() : 0;
        m_isAbsent = status == 404 || (isProbe && status / 100 == 4 && status != 429 && status != 408);
        if (!m_isAbsent)
            m_client->remember(error);
        if (!m_isAbsent || !isProbe)
            throw;
    }
}

bool RemoteFile::exists() const {
    const std::scoped_lock lock(m_startMutex);
    if (!m_isAbsent)
        requireStart(1, true);
    return !m_isAbsent;
}

uint64_t RemoteFile::size() const {
    if (!m_reader.size()) {
        const std::scoped_lock lock(m_startMutex);
        requireStart(1);
    }
    return m_reader.size().value_or(0);
}

void RemoteFile::expect(uint64_t offset, uint64_t size) const {
    const uint64_t end = std::min(offset + size, this->size());
    const std::scoped_lock lock(m_downloadsMutex);
    // Each gap between the downloads that there are becomes a new one.
    while (offset < end) {
        const auto next = m_downloads.upper_bound(offset);
        if (next != m_downloads.begin() && std::prev(next)->second->end() > offset)
            offset = std::prev(next)->second->end();
        else
            m_downloads[offset] = std::make_shared<Download>(
                m_reader, m_spool, offset, next == m_downloads.end() ? end : std::min(end, next->first));
    }
}

void RemoteFile::dropExpectations() const {
    const std::scoped_lock lock(m_downloadsMutex);
    for (const auto& [begin, download] : m_downloads) {
        if (download.use_count() == 1)
            download->cutShort();
    }
    std::erase_if(m_downloads, [](const auto& entry) { return entry.second->end() == entry.first; });
}

std::shared_ptr<Download> RemoteFile::downloadAt(uint64_t offset) const {
    const std::scoped_lock lock(m_downloadsMutex);
    const auto next = m_downloads.upper_bound(offset);
    return next != m_downloads.begin() && std::prev(next)->second->end() > offset ? std::prev(next)->second : nullptr;
}

void RemoteFile::read(uint64_t offset, Bytes into) const {
    if (offset > size() || into.size() > size() - offset)
        fail("%1 ends before byte %2.", path(), offset + into.size());
    while (!into.empty()) {
        std::unique_lock lock(m_startMutex);
        const std::shared_ptr<Download> download =
            offset + into.size() <= m_start.size() ? nullptr : downloadAt(offset);
        if (!download && offset <= m_start.size()) {
            requireStart(offset + into.size());
            std::copy_n(&m_start[offset], into.size(), into.begin());
            return;
        }
        lock.unlock();
        if (!download) {
            expect(offset, into.size());
            continue;
        }
        const size_t count = std::min<uint64_t>(into.size(), download->end() - offset);
        download->reach(offset + count, name());
        m_spool.read(offset, into.first(count));
        offset += count;
        into = into.subspan(count);
    }
}

} // namespace ws::net
