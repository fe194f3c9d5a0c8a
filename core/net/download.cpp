#include "core/net/download.h"

#include "core/base/limits.h"
#include "core/base/thread_pool.h"
#include "core/io/output_file.h"
#include "core/io/user_folders.h"

#include <QDir>

namespace ws::net {

using namespace std::chrono_literals;

void Spool::write(uint64_t offset, ConstBytes bytes) {
    static const QString folder = QDir().mkpath(cacheFolder()) ? cacheFolder() : QDir::tempPath();
    const std::scoped_lock lock(m_mutex);
    if (!m_file.isOpen()) {
        const QString path = partialPathIn(folder);
        platform::File::Opened file = platform::File::create(path.toStdString());
        if (!file)
            fail("Cannot keep the download in %1: %2.", folder, systemError(file.error()));
        m_file = std::move(*file);
        // Without a name it vanishes with the process.
        QFile::remove(path);
    }
    if (const std::error_code failure = m_file.write(offset, bytes))
        fail("Cannot keep the download in %1: %2.", folder, systemError(failure));
}

void Spool::read(uint64_t offset, Bytes into) {
    const std::scoped_lock lock(m_mutex);
    if (const auto got = m_file.read(offset, into); got != into.size())
        fail("Cannot read a download back: %1.", got ? msg("its file is cut short") : systemError(got.error()));
}

void Download::start() {
    m_thread =
        startThread([this, progress = runningJob().progress](const std::stop_token& stop) { run(stop, progress); });
    m_isRunning = true;
}

void Download::run(const std::stop_token& stop, const std::shared_ptr<Progress>& progress) {
    const Job job{.stop = stop, .progress = progress};
    const JobScope scope(job);
    const auto keep = [this](uint64_t offset, ConstBytes bytes) {
        m_spool.write(offset, bytes);
        const std::scoped_lock lock(m_mutex);
        m_reached = offset + bytes.size();
        m_changed.notify_all();
        // The work that wanted it has failed elsewhere, or is far behind.
        if (m_waiting == 0 && m_reached < m_end && std::chrono::steady_clock::now() - m_lastWanted > 5s)
            throw Error(msg("Cancelled."), Error::Kind::Cancelled);
    };
    const Result<void> outcome = attempt([&] { m_reader.fetch(m_reached, m_end, keep); });
    const std::scoped_lock lock(m_mutex);
    if (!outcome && outcome.error().kind() != Error::Kind::Cancelled)
        m_failure = std::make_shared<Error>(outcome.error());
    m_isRunning = false;
    m_changed.notify_all();
}

void Download::cutShort() {
    m_thread = {};
    m_end = m_reached;
}

void Download::reach(uint64_t offset, const QString& label) {
    std::unique_lock lock(m_mutex);
    m_lastWanted = std::chrono::steady_clock::now();
    if (m_reached < offset && m_end - m_begin > limits::unaskedDownloadBytes && !runningJob().mayDownload)
        throw Error(msg("These %1 of %2 are not downloaded.", formatBytes(m_end - m_begin), label),
                    Error::Kind::NotDownloaded);
    ++m_waiting;
    const auto leave = qScopeGuard([&] {
        m_lastWanted = std::chrono::steady_clock::now();
        if (--m_waiting == 0 && m_reached < offset)
            m_thread.request_stop();
    });
    for (const auto earlierFailure = m_failure; m_reached < offset; m_changed.wait_for(lock, 20ms)) {
        throwIfJobStopped();
        if (m_failure != earlierFailure)
            throw Error(*m_failure);
        if (!m_isRunning)
            start();
    }
}

} // namespace ws::net
