#pragma once

#include "core/base/job.h"
#include "core/net/ranges.h"
#include "core/platform/file.h"

#include <condition_variable>
#include <thread>

namespace ws::net {

/// Keeps what was downloaded of one file at its own offsets, in a file without a name.
class Spool {
public:
    void write(uint64_t offset, ConstBytes bytes);
    void read(uint64_t offset, Bytes into);

private:
    std::mutex m_mutex;
    platform::File m_file;
};

/// One range of a file on its way into the spool. It is asked for in one request, which runs for as long as someone
/// reads along, and goes on later from where it stopped.
class Download {
public:
    Download(RangeReader& reader, Spool& spool, uint64_t begin, uint64_t end)
        : m_reader(reader), m_spool(spool), m_begin(begin), m_end(end), m_reached(begin) {}

    uint64_t end() const { return m_end; }

    /// Stops, and ends the range where it has got to. Nobody else may be using it.
    void cutShort();

    /// Waits until the spool has the range up to `offset`. Unless the range is small or the running job may download,
    /// that throws a NotDownloaded error, which calls the file `label`.
    void reach(uint64_t offset, const QString& label);

private:
    void start();
    void run(const std::stop_token& stop, const std::shared_ptr<Progress>& progress);

    RangeReader& m_reader;
    Spool& m_spool;
    const uint64_t m_begin;
    uint64_t m_end;
    std::mutex m_mutex;
    std::condition_variable m_changed;
    uint64_t m_reached;
    bool m_isRunning = false;
    int m_waiting = 0;
    std::chrono::steady_clock::time_point m_lastWanted;
    std::shared_ptr<const Error> m_failure;
    std::jthread m_thread; ///< last, so that it ends first
};

} // namespace ws::net
