#include "core/platform/file.h"
#include "tests/platform/children.h"
#include "tests/platform/harness.h"

#include <map>
#include <thread>

namespace ws::test {
namespace {

using namespace platform;

constexpr int survived = 42;

/// A process shows that it lives by a lock, which ends however it dies.
int holdLock(const std::string& path) {
    const FileLock lock(path);
    writeText(path + "-taken", lock.isHeld() ? "yes" : "no");
    std::this_thread::sleep_for(std::chrono::minutes(3));
    return 0;
}

bool comesToLife(const std::string& lock) {
    return eventually([&] { return textOf(lock + "-taken") == "yes"; }) && FileLock(lock).isHeldByAnother();
}

bool dies(const std::string& lock) {
    return eventually([&] { return FileLock(lock).isHeld(); });
}

/// On Windows the handler runs on another thread, and so does the ending of the process.
void pressCtrlCAndWait(std::chrono::seconds time) {
    pressCtrlC();
    std::this_thread::sleep_for(time);
}

int playWrapper(const std::string& folder) {
    startSelf("worker", folder);
    return holdLock(folder + "/wrapper");
}

int playCrashingParent(const std::string& folder) {
    const ProcessTree tree;
    startSelf("worker", folder, &tree);
    std::_Exit(comesToLife(folder + "/worker") ? survived : 1);
}

int playWatched(const std::string& /*folder*/) {
    const InterruptWatch watch;
    expect(!wasInterrupted());
    pressCtrlC();
    return eventually(wasInterrupted) ? survived : 1;
}

int playNoLongerWatched(const std::string& folder) {
    {
        const InterruptWatch watch;
    }
    writeText(folder + "/progress", "before");
    pressCtrlCAndWait(std::chrono::seconds(30));
    writeText(folder + "/progress", "after");
    return survived;
}

int playOutlasting(const std::string& /*folder*/) {
    {
        const InterruptWatch watch;
        outlastInterrupts();
    }
    pressCtrlCAndWait(std::chrono::seconds(1));
    return survived;
}

int exitCodeOf(const std::string& role, const std::string& folder) {
    const ProcessTree tree;
    return awaitExit(startSelf(role, folder, &tree));
}

void killsAWholeTree(const std::string& folder) {
    const ProcessTree tree;
    const int64_t wrapper = startSelf("wrapper", folder, &tree);
    expect(comesToLife(folder + "/wrapper") && comesToLife(folder + "/worker"));
    tree.kill(wrapper);
    expect(awaitExit(wrapper) != 0 && dies(folder + "/wrapper") && dies(folder + "/worker"));
}

void aChildDiesWithItsParent(const std::string& folder) {
    // Not in a tree of ours, which would itself end the worker.
    expect(awaitExit(startSelf("crashing-parent", folder)) == survived && dies(folder + "/worker"));
}

void ctrlCOnlySetsAFlagWhileWatched(const std::string& folder) {
    expect(exitCodeOf("watched", folder) == survived);
}

void ctrlCEndsTheProcessAfterwards(const std::string& folder) {
    expect(exitCodeOf("no-longer-watched", folder) != survived && textOf(folder + "/progress") == "before");
}

void ctrlCIsOutlastedOnRequest(const std::string& folder) {
    expect(exitCodeOf("outlasting", folder) == survived);
}

} // namespace

int playRole(const std::string& role, const std::string& folder) {
    static const std::map<std::string, int (*)(const std::string&)> roles{
        {"worker", [](const std::string& place) { return holdLock(place + "/worker"); }},
        {"wrapper", playWrapper},
        {"crashing-parent", playCrashingParent},
        {"watched", playWatched},
        {"no-longer-watched", playNoLongerWatched},
        {"outlasting", playOutlasting}};
    prepareProcess();
    return roles.at(role)(folder);
}

std::span<const Case> processCases() {
    static constexpr auto cases = std::to_array<Case>({
        {"kills a whole tree", killsAWholeTree},
        {"a child dies with its parent", aChildDiesWithItsParent},
        {"Ctrl-C only sets a flag while watched", ctrlCOnlySetsAFlagWhileWatched},
        {"Ctrl-C ends the process afterwards", ctrlCEndsTheProcessAfterwards},
        {"Ctrl-C is outlasted on request", ctrlCIsOutlastedOnRequest},
    });
    return cases;
}

} // namespace ws::test
