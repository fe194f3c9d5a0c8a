#include "app/cli/disk_changes.h"

#include "core/platform/process.h"

#include <QFileInfo>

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
    platform::outlastInterrupts();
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

} // namespace ws::cli
