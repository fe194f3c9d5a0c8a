#include "app/cli/disk_changes.h"

#include "core/io/platform.h"

#include <QFileInfo>

#include <csignal>
#include <mutex>

namespace ws::cli {
namespace {

std::mutex changedMutex;

QStringList& changed() {
    static QStringList paths;
    return paths;
}

} // namespace

void changeDisk(const QString& path, const std::function<void()>& change) {
    outlastSignals();
    change();
    noteChanged(path);
}

void publishSmallFile(OutputFile& file, const QString& path, bool mayReplace) {
    changeDisk(path, [&] { mayReplace ? file.publish(path) : file.publishAsNew(path); });
    syncFolder(QFileInfo(path).path());
}

void noteChanged(const QString& path) {
    const std::scoped_lock lock(changedMutex);
    changed() << path;
}

QStringList changedPaths() {
    const std::scoped_lock lock(changedMutex);
    return changed();
}

void outlastSignals() {
    for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGPIPE})
        platform::disarmSignal(signal);
}

} // namespace ws::cli
