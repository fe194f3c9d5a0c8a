#pragma once

#include <QStandardPaths>

namespace ws {

/// Where Weightsmith keeps what belongs to the user.
inline QString dataFolder() {
    return QStandardPaths::writableLocation(QStandardPaths::GenericDataLocation) + "/weightsmith";
}

/// Where Weightsmith keeps what it can make again. The system's temporary folder is often in memory.
inline QString cacheFolder() {
    return QStandardPaths::writableLocation(QStandardPaths::GenericCacheLocation) + "/weightsmith";
}

} // namespace ws
