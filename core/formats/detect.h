#pragma once

#include "core/model/model.h"

namespace ws {

/// The format of a file, by its contents. Anything else throws an Error that says what the file is instead.
Format detectFormat(const InputFile& file);

/// Opens a file that must be of `format`, such as a shard.
FilePtr openAs(const Folder& folder, const QString& name, Format format);

/// For a folder that holds these models, where one was expected.
[[noreturn]] void failSeveral(const Folder& folder, const QStringList& names);

/// The size of the real file, if this one is a Git LFS pointer.
std::optional<uint64_t> lfsPointerSize(const InputFile& file);

/// Whether the file starts like an imatrix.dat, which has no magic.
bool isOldImportanceMatrix(const InputFile& file);

/// Parses a JSON file. Errors name the file.
JsonPtr readJsonFile(const InputFile& file);

/// The same for a companion, as any edit has left it.
JsonPtr readJsonFile(const Companion& companion);

} // namespace ws
