#include "ui/document/background.h"

#include <QCoreApplication>

namespace ws {

QThreadPool& jobPool() {
    // More threads than cores, so that a long export never makes an open wait.
    static QThreadPool* const pool = [] {
        auto* created = new QThreadPool(QCoreApplication::instance());
        created->setMaxThreadCount(16);
        return created;
    }();
    return *pool;
}

} // namespace ws
