#pragma once

#include "core/audit/checkpoint.h"

namespace ws {

/// Ties a report to the files that it is about, without reading them all. It is no checksum of the weights.
struct FilesFingerprint {
    /// Of the sizes of the weight files, their keys, the name, type and shape of each tensor, and config.json's values.
    QString headers;

    /// Of 64 evenly spread pieces of 4 KiB from each weight file, or 8 if there are more than 8 files. Empty if the
    /// files are on a server or cannot be read.
    QString samples;

    /// "9f2c…-41d0…"
    QString text() const { return samples.isEmpty() ? headers : headers + '-' + samples; }
};

/// A model with pending changes has none, as no files hold it.
bool hasFingerprint(const Checkpoint& checkpoint);
std::optional<FilesFingerprint> fingerprintOfFiles(const Checkpoint& checkpoint);

} // namespace ws
