#include "tests/fuzz/exercise.h"

#include "core/audit/report.h"
#include "core/formats/adapter/folding.h"
#include "core/formats/gguf/gguf.h"
#include "core/formats/npy/npy.h"
#include "core/formats/open.h"
#include "core/formats/packed/folding.h"
#include "core/formats/safetensors/safetensors.h"
#include "tests/fuzz/memory_folder.h"

#include <ranges>

namespace ws::fuzz {
namespace {

constexpr size_t mostDecodedTensors = 8;
constexpr uint64_t mostDecodedValues = 300;
constexpr uint64_t mostRewrittenBytes = 1 << 16;

void auditHeaders(const ModelPtr& model) {
    const Audit audit = judge(loadCheckpoint(model), {});
    for (const Finding& finding : audit.findings)
        checkMessage(audit.describe(finding));
    for (const FamilyAudit& family : audit.families)
        checkMessage(family.summary());
}

void decodeIfUsable(const Tensor& tensor) {
    if (tensor.whyUnusable().isEmpty())
        decodeBothEnds(tensor.data);
}

std::string storedBytesOf(const TensorData& data) {
    std::string bytes(data.bytes, '\0');
    data.read(0, writableBytes(std::span(bytes)));
    return bytes;
}

bool isCopy(const TensorPtr& original, const TensorPtr& copy) {
    const TensorData& data = original->data;
    // JSON cannot hold a name that is not UTF-8, and a tensor of unknown size takes in the padding after it.
    return (copy->name == original->name || copy->name == validUtf8(original->name)) && data.type == copy->data.type &&
           data.shape == copy->data.shape && (data.bytes == copy->data.bytes || !original->whyOpaque.isEmpty()) &&
           storedBytesOf(copy->data).starts_with(storedBytesOf(data));
}

FileImage imageOf(const Model& model, const std::vector<TensorPtr>& tensors) {
    if (model.format == Format::Gguf)
        return gguf::layOut(model.ggufVersion, model.metadata(), tensors);
    return model.format == Format::Npy ? npy::layOut(*tensors.front())
                                       : safetensors::layOut(model.shards.front(), tensors);
}

void rewrite(const Model& model) {
    const std::vector<TensorPtr> tensors = unfolded(model.tensors);
    const FileImage image = imageOf(model, tensors);
    if (image.size > mostRewrittenBytes)
        return;
    std::string bytes = image.header;
    bytes.resize(image.size);
    for (const FileImage::Placed& placed : image.contents)
        bytes.replace(placed.offset, placed.data.bytes, storedBytesOf(placed.data));

    const QString& name = model.shards.front().name;
    const auto copy = attempt([&] { return openModel(folderInMemory({{name, bytes}}), name, Unreadable::Refuse); });
    if (!copy)
        throw std::logic_error(std::string("A copy does not open: ") + copy.error().what());
    require(std::ranges::equal(tensors, unfolded(copy->tensors), isCopy), "a copy has the same tensors");
    require(copy->metadata().entries.size() == model.metadata().entries.size(), "a copy has as many keys");
}

bool isOneSoundFile(const Model& model) {
    return !model.isFolder && model.shards.size() == 1 && model.indexes.empty() &&
           std::ranges::all_of(model.problems,
                               [](const Problem& problem) { return problem.severity < Problem::Severity::Damage; }) &&
           std::ranges::all_of(model.tensors, [](const TensorPtr& tensor) { return tensor->whyMissing.isEmpty(); });
}

} // namespace

void checkMessage(const QString& message) {
    if (message.contains("Internal error:") || message.contains("There is not enough memory."))
        throw std::logic_error(message.toStdString());
}

void checkMessages(const QStringList& messages) {
    std::ranges::for_each(messages, checkMessage);
}

void require(bool holds, const char* promise) {
    if (!holds)
        throw std::logic_error(std::string("It does not hold that ") + promise);
}

bool succeeds(const std::function<void()>& work) {
    try {
        work();
        return true;
    } catch (const Error& error) {
        checkMessage(error.message());
        return false;
    }
}

void decodeBothEnds(const TensorData& data) {
    std::vector<float> values(std::min(data.elements(), mostDecodedValues));
    data.readValues(0, values);
    if (values.size() < data.elements())
        data.readValues(data.elements() - values.size(), values);
}

void exercise(const ModelPtr& model) {
    for (const Problem& problem : model->problems)
        checkMessage(problem.text);
    for (const TensorPtr& tensor : model->tensors)
        checkMessage(tensor->whyUnusable());
    succeeds([&] { takeInventory(*model); });
    succeeds([&] { auditHeaders(model); });
    if (const ModelPtr folded = foldedIfAdapter(model); folded != model) {
        for (const TensorPtr& tensor : folded->tensors | std::views::take(mostDecodedTensors))
            succeeds([&] { decodeIfUsable(*tensor); });
    }
    for (size_t position = 0; position < std::min(model->tensors.size(), mostDecodedTensors); ++position)
        succeeds([&] { decodeIfUsable(*model->tensors[position]); });
    if (isOneSoundFile(*model))
        succeeds([&] { rewrite(*model); });
}

} // namespace ws::fuzz
