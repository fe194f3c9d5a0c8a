#include "ui/document/background.h"

#include <QCoreApplication>

namespace ws {

ThreadPool& jobPool() {
    // More threads than cores, so that a long export never makes an open wait.
    static ThreadPool* const pool = [] {
        qAddPostRoutine([] { jobPool().waitForDone(); });
        return new ThreadPool(16);
    }();
    return *pool;
}

} // namespace ws
