#pragma once

#include "core/io/folder.h"

namespace ws::net {

/// What an address names.
struct Place {
    FolderPtr folder;
    QString file; ///< in the folder; empty if the folder itself is meant
};

/// For the Hub this asks for the revision's commit and files, and all later requests name that commit. `likelyNames`
/// gives the files that may lie beside a file, or in a folder, on a server that lists nothing.
Place locate(const QString& address, const std::function<QStringList(const QString& file)>& likelyNames);

/// An address as it may be shown and kept: without a password or a query, which may be a signature.
QString withoutSecrets(const QString& address);

} // namespace ws::net
