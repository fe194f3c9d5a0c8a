#pragma once

#include "ui/style/theme.h"

#include <QStringList>

/// What the window remembers between runs. docs/formats.md lists the keys.
namespace ws::settings {

QStringList recentPaths();
void addRecentPath(const QString& path);
void clearRecentPaths();

ThemeChoice theme();
void setTheme(ThemeChoice choice);

/// A widget's saved state, by name.
QByteArray layout(const QString& name);
void setLayout(const QString& name, const QByteArray& state);

} // namespace ws::settings
