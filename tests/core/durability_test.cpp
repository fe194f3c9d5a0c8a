#include "tests/support/checks.h"

#include <QScopeGuard>

#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

using namespace ws;
using namespace ws::test;

namespace {

std::function<void(int)> beforeSync;

ino_t inodeAt(const QString& path) {
    struct stat status{};
    return ::stat(qPrintable(path), &status) == 0 ? status.st_ino : 0;
}

} // namespace

// The label makes this stand in for the C library's function throughout the program.
extern "C" int watchedSync(int descriptor) __asm__("fsync");

int watchedSync(int descriptor) {
    if (beforeSync)
        beforeSync(descriptor);
    return static_cast<int>(::syscall(SYS_fsync, descriptor));
}

/// A power loss keeps only what was synced, which no kill can show.
class DurabilityTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void filesAreSyncedWholeBeforeTheyAreNamed_data() {
        addRows<QString>({{"a new file", "new.gguf"},
                          {"over a file", "old.gguf"},
                          {"loose shards", "new.safetensors"},
                          {"a new folder", "new"},
                          {"over a folder", "old"}});
    }

    void filesAreSyncedWholeBeforeTheyAreNamed() {
        QFETCH(QString, row);
        const Sandbox box;
        box.write("old.gguf", "precious");
        box.folder("old", "{}", {ramp("x", {2})});
        const ExportPlan plan =
            planExport(opened(box.shardedFolder("m", "{}", {{ramp("a", {2})}, {ramp("b", {3})}})), box.path(row));
        // An existing folder stays, and its config is the last file to arrive.
        const bool isInPlace = row == "old";
        const QString last = isInPlace ? plan.path + "/config.json" : plan.path;
        const ino_t old = inodeAt(last);
        std::map<ino_t, std::string> syncedBefore;
        std::set<ino_t> syncedAfter;
        std::mutex mutex;
        const auto stopWatching = qScopeGuard([] { beforeSync = nullptr; });
        beforeSync = [&](int descriptor) {
            const std::scoped_lock lock(mutex);
            const QString file = QString("/proc/self/fd/%1").arg(descriptor);
            if (inodeAt(last) != old && inodeAt(last) != 0)
                syncedAfter.insert(inodeAt(file));
            else
                syncedBefore[inodeAt(file)] = QFileInfo(file).isDir() ? "a folder" : box.read(file);
        };
        runExport(plan, {});

        for (const QString& path : plan.paths())
            QCOMPARE(syncedBefore[inodeAt(path)], box.read(path));
        if (plan.layout == ExportPlan::Layout::Folder)
            QCOMPARE(syncedBefore[inodeAt(plan.path)], "a folder");
        QVERIFY(syncedAfter.contains(inodeAt(isInPlace ? plan.path : box.path())));
    }
};

WEIGHTSMITH_TEST(DurabilityTest)
#include "durability_test.moc"
