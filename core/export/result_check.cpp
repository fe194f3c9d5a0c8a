#include "core/export/result_check.h"

#include "core/base/scratch.h"
#include "core/formats/gguf/gguf.h"
#include "core/formats/npy/npy.h"
#include "core/formats/safetensors/safetensors.h"

namespace ws {
namespace {

[[noreturn]] void failCheck(const InputFile& written, const QString& fault) {
    fail("%1 does not read back as it was written: %2. The disk may be failing. Nothing was written.", written.path(),
         fault);
}

struct Placement {
    std::string_view name;
    uint64_t offset = 0;
    const TensorData* data = nullptr;
};

void sortByName(std::vector<Placement>& placements) {
    std::ranges::stable_sort(placements, {}, [](const Placement& each) { return std::pair(each.name, each.offset); });
}

Model reopened(Format format, const Shard& shard, const FilePtr& file) {
    if (format == Format::Npy)
        return npy::read(file);
    Model model{.format = format, .shards = {}};
    if (format == Format::Gguf)
        gguf::readShard(model, file);
    else
        safetensors::readShard(model, file, {.name = shard.name, .component = shard.component});
    return model;
}

void checkTensors(const FileImage& image, const Model& found, const InputFile& written) {
    if (found.tensors.size() != image.contents.size())
        failCheck(written, msg("it lists %1 tensors, not %2", found.tensors.size(), image.contents.size()));
    std::vector<Placement> wanted;
    std::vector<Placement> got;
    for (size_t index = 0; index < image.contents.size(); ++index) {
        const FileImage::Placed& placed = image.contents[index];
        const Tensor& tensor = *found.tensors[index];
        if (!tensor.whyMissing.isEmpty())
            failCheck(written, msg("%1 cannot be read, as %2", tensor.name, tensor.whyMissing));
        wanted.push_back({placed.name, placed.offset, &placed.data});
        // An npy file stores no name.
        got.push_back({found.format == Format::Npy ? placed.name : tensor.name,
                       tensor.data.source->fileRange().value_or(FileRange()).offset, &tensor.data});
    }
    sortByName(wanted);
    sortByName(got);
    for (size_t index = 0; index < wanted.size(); ++index) {
        const Placement& ours = wanted[index];
        const Placement& theirs = got[index];
        // Opaque bytes reach to the next tensor, so padding may have added to them.
        if (ours.name != theirs.name || ours.offset != theirs.offset || ours.data->type != theirs.data->type ||
            ours.data->shape != theirs.data->shape || ours.data->bytes > theirs.data->bytes)
            failCheck(written, msg("%1 has another name, type, shape or place", ours.name));
    }
}

} // namespace

void checkAgainstPlan(const ExportPlan& plan, const ExportPlan::File& planned, const FilePtr& written) {
    const FileImage& image = planned.image;
    if (written->size() != image.size)
        failCheck(*written, msg("it has %1 bytes, not %2", written->size(), image.size));
    if (written->readUpTo(0, image.header.size()) != image.header)
        failCheck(*written, msg("its header differs"));
    const auto shard = std::ranges::find(plan.model.shards, planned.name, &Shard::name);
    if (shard == plan.model.shards.end())
        return;
    const Result<Model> found = attempt([&] { return reopened(plan.model.format, *shard, written); });
    if (!found)
        fail("The result would not open again, so nothing was written. %1", found.error().message());
    checkTensors(image, *found, *written);
}

void checkHashes(const std::vector<RangeHash>& hashes, const InputFile& written, const Job& job) {
    parallelFor(hashes.size(), job, [&](size_t index) {
        const RangeHash& range = hashes[index];
        const Scratch<uint8_t> bytes(range.size);
        written.read(range.offset, bytes.span());
        if (Fingerprint::of(bytes.span()) != range.hash)
            failCheck(written, msg("%1 has another hash", range.name));
        job.progress->done += range.size;
    });
}

} // namespace ws
