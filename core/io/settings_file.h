#pragma once

#include <QSettings>

namespace ws {

/// The window's settings. All objects in one process see each other's changes at once.
class SettingsFile : public QSettings {
public:
    explicit SettingsFile(QObject* parent = nullptr)
        : QSettings(IniFormat, UserScope, "weightsmith", "settings", parent) {}

    /// The folders that the user has added to the list of models. The command line reads this key too.
    static constexpr auto modelFoldersKey = "model_folders";
};

} // namespace ws
