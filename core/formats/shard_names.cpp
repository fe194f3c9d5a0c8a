#include "core/formats/shard_names.h"

#include "core/base/error.h"
#include "core/base/limits.h"

#include <QRegularExpression>

namespace ws {

std::optional<ShardName> ShardName::parse(const QString& fileName) {
    static const QRegularExpression pattern(R"(^(.*)-(\d{5})-of-(\d{5,6})(\..*)$)");
    const auto match = pattern.match(fileName);
    if (!match.hasMatch())
        return std::nullopt;
    return ShardName{match.captured(1), match.captured(2).toUInt(), match.captured(3).toUInt(), match.captured(4),
                     static_cast<int>(match.capturedLength(3))};
}

QString ShardName::sibling(size_t other) const {
    return prefix + QString::asprintf("-%05zu-of-%0*zu", other, countDigits, count) + suffix;
}

void verifyShardCount(const QString& path, uint64_t claimed) {
    if (claimed > limits::shards)
        fail("%1 claims %2 shards, past the limit of %3.", path, claimed, limits::shards);
}

QString modelNameOf(const QString& fileName) {
    static const QRegularExpression marks(R"(-\d{5}-of-\d{5,6}(?=\.)|\.(gguf|npy|json)$|\.(safetensors|index)\b)",
                                          QRegularExpression::CaseInsensitiveOption);
    return QString(fileName).remove(marks);
}

} // namespace ws
