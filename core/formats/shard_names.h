#pragma once

#include <QString>

#include <cstdint>
#include <optional>

namespace ws {

/// A file name of the form PREFIX-00002-of-00005SUFFIX, as both formats name their shards.
struct ShardName {
    QString prefix;
    size_t number = 0; ///< from 1
    size_t count = 0;
    QString suffix;
    int countDigits = 5; ///< DeepSeek writes six

    static std::optional<ShardName> parse(const QString& fileName);

    /// The name of shard `other` of the same set.
    QString sibling(size_t other) const;
};

/// Throws if the file at `path` claims more shards than the limit. Call it before looking for any of them.
void verifyShardCount(const QString& path, uint64_t claimed);

/// The file name without its shard numbers and its extension.
QString modelNameOf(const QString& fileName);

} // namespace ws
