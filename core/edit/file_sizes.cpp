#include "core/edit/file_sizes.h"

#include "core/analysis/pending.h"
#include "core/edit/convert.h"
#include "core/formats/gguf/gguf.h"
#include "core/formats/gguf/split.h"
#include "core/formats/npy/npy.h"
#include "core/formats/packed/folding.h"
#include "core/formats/safetensors/safetensors.h"
#include "core/formats/safetensors/shard_index.h"

namespace ws {
namespace {

void addShardSize(FileSizes& sizes, uint64_t bytes) {
    sizes.shards.push_back(bytes);
    sizes.total = checkedAdd(sizes.total, bytes);
}

/// A file that was opened by itself is exported without what lies beside it.
uint64_t companionBytes(const Model& model) {
    uint64_t bytes = 0;
    for (const Companion& companion : model.isFolder ? std::span(model.companions) : std::span<const Companion>())
        bytes = checkedAdd(bytes, companion.newText() ? companion.newText()->size() : companion.file->size());
    return bytes;
}

FileSizes sizesOnDisk(const Model& model) {
    FileSizes sizes{.total = companionBytes(model)};
    for (const FilePtr& file : model.inputs)
        addShardSize(sizes, file->size());
    for (const ShardIndex& index : model.indexes)
        sizes.total += index.json ? index.json->text().size() : 0;
    return sizes;
}

FileSizes sizesAfterExport(const Model& edited) {
    Model model = *convertModel(edited, edited.format, {}).result;
    model.tensors = unfolded(model.tensors);
    if (model.format == Format::Gguf)
        gguf::updateSplitKeys(model);
    std::vector<std::vector<TensorPtr>> byShard(model.shards.size());
    for (const TensorPtr& tensor : model.tensors)
        byShard[tensor->shard].push_back(tensor);

    FileSizes sizes{.total = companionBytes(model)};
    for (size_t position = 0; position < model.shards.size(); ++position) {
        const Shard& shard = model.shards[position];
        const FileImage image = model.format == Format::Gguf
                                    ? gguf::layOut(model.ggufVersion, shard.metadata, byShard[position])
                                : model.format == Format::Npy ? npy::layOut(*model.tensors.front())
                                                              : safetensors::layOut(shard, byShard[position]);
        addShardSize(sizes, image.size);
    }
    for (const ShardIndex& index : model.indexes)
        sizes.total += safetensors::indexText(model, index).size();
    return sizes;
}

FileSizes sizesOfTensors(const Model& model) {
    FileSizes sizes{.shards = std::vector<uint64_t>(model.shards.size()), .isKnown = false};
    for (const TensorPtr& tensor : model.tensors) {
        const uint64_t bytes = tensor->whyMissing.isEmpty() ? tensor->storedSize() : 0;
        sizes.shards[tensor->shard] += bytes;
        sizes.total += bytes;
    }
    return sizes;
}

} // namespace

QString FileSizes::text() const {
    return isKnown ? formatBytes(total) : msg("at least %1", formatBytes(total));
}

FileSizes fileSizesOf(const Model& model) {
    const auto sizes = attempt([&] { return hasPendingChanges(model) ? sizesAfterExport(model) : sizesOnDisk(model); });
    throwIfJobStopped();
    return sizes ? *sizes : sizesOfTensors(model);
}

QString describeSizeChange(const FileSizes& before, const FileSizes& after) {
    if (!before.isKnown || !after.isKnown)
        return msg("Size: %1", after.text());
    const auto [smaller, larger] = std::minmax(before.total, after.total);
    // An entry in the history is not worth a mention.
    constexpr uint64_t leastMentioned = 16 << 10;
    if (before.text() == after.text() && larger - smaller < leastMentioned)
        return msg("The size stays %1", after.text());
    if (before.text() == after.text())
        return msg("Size: %1 (%2%3)", after.text(), after.total > before.total ? "+" : "−",
                   formatBytes(larger - smaller));
    return msg("Size: %1 → %2 (%3%4)", before.text(), after.text(), after.total > before.total ? "+" : "−",
               formatBytes(larger - smaller));
}

} // namespace ws
