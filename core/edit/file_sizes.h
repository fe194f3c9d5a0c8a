#pragma once

#include "core/model/model.h"

namespace ws {

/// The room that a model takes on a disk, with headers and padding.
struct FileSizes {
    std::vector<uint64_t> shards;
    uint64_t total = 0;  ///< with the indexes, and with a folder's config, tokenizer and other companions
    bool isKnown = true; ///< else it cannot be exported as it is, and only its tensors are counted

    /// "396 MiB", or "at least 396 MiB".
    QString text() const;
};

/// Those of its files or, with pending changes, of the files that an export would write. This reads no weights, but
/// lays out every header, so it belongs off the UI thread.
FileSizes fileSizesOf(const Model& model);

/// "Size: 259 MiB → 287 MiB (+28.7 MiB)"
QString describeSizeChange(const FileSizes& before, const FileSizes& after);

} // namespace ws
