#pragma once

#include "core/base/json.h"
#include "core/io/folder.h"

/// Which files of a folder belong together, from their names and indexes.
namespace ws::safetensors {

/// One file, or the shards of one model. A folder may hold several: variants, or unrelated files.
struct WeightSet {
    QString key;       ///< the name without shard numbers and extensions: "model", "model.fp16"
    QStringList files; ///< expected, whether or not they exist
    QString indexName;
    JsonPtr index;

    /// Whether transformers or diffusers would look for this name.
    bool hasStandardName() const;
};

bool isIndexName(const QString& fileName);

/// What to look for beside `fileName` on a server that lists nothing; with no name, in a folder there.
QStringList likelyNamesBeside(const QString& fileName);

/// The safetensors files and indexes directly in `folder`.
QStringList weightFilesIn(const Folder& folder);

/// The set that the file or index `fileName` is part of.
WeightSet setContaining(const Folder& folder, const QString& fileName);

/// The files and indexes directly in `folder` that belong to the set `key`, in any of its forms.
QStringList filesOfSet(const Folder& folder, const QString& key);

/// The set that a loader would take from `folder`. Throws if it holds several and none is the usual one.
WeightSet mainSetOf(const Folder& folder);

} // namespace ws::safetensors
