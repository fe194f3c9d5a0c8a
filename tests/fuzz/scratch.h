#pragma once

#include <QString>

#include <string_view>

/// A temporary folder of this process, for the readers that take a path.
namespace ws::fuzz {

QString scratchPath(const QString& name);

/// Makes the file and the folders above it, and returns its path. `name` never comes from an input.
QString writeScratch(const QString& name, std::string_view bytes);

} // namespace ws::fuzz
