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

/// The llama.cpp program, or its folder, that the user chose. Empty to look on PATH.
QString llamaProgram();
void setLlamaProgram(const QString& path);

/// The folders that the user has added to the list of models on this computer.
QStringList modelFolders();
void setModelFolders(const QStringList& folders);

/// Whether an export checks the hash of every tensor.
bool verifiesExports();
void setVerifiesExports(bool verifies);

/// A widget's saved state, by name.
QByteArray layout(const QString& name);
void setLayout(const QString& name, const QByteArray& state);

} // namespace ws::settings
