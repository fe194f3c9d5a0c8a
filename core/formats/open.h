#pragma once

#include "core/model/model.h"

namespace ws {

/// What becomes of a model whose files are all cut short or LFS pointers: an error, or a model without tensors that
/// has its index, its config and the problem.
enum class Unreadable : uint8_t { Refuse, List };

/// Reads the headers of a model: a file, any one shard, an index, a folder or a Hugging Face cache entry, on a disk or
/// at an address, or "ollama:NAME". Damage that leaves the tensors listable goes into Model::problems; anything worse
/// throws.
Model openModel(const QString& path, Unreadable unreadable = Unreadable::Refuse);

/// The same for a file of a folder, or with no `name` for the folder itself. Unlike that, it never undoes an export
/// that was interrupted there.
Model openModel(const FolderPtr& folder, const QString& name, Unreadable unreadable);

/// The snapshot that `refs/main` names, if the folder is a repository in the Hugging Face cache. Otherwise empty.
QString currentSnapshot(const QString& folder);

/// A folder's name, or "SmolLM2-135M" for a snapshot in the Hugging Face cache, whose own name is a hash.
QString folderTitle(const QString& folder);

} // namespace ws
