#include "core/fit/model_print.h"

#include "core/analysis/pending.h"
#include "core/analysis/tiles.h"
#include "core/base/fingerprint.h"
#include "core/io/output_file.h"
#include "core/model/arithmetic.h"
#include "core/runner/work_folder.h"

namespace ws {
namespace {

/// The first `mostValues` of each tensor, with its name and shape, after the settings.
Fingerprint printOfValues(const Model& model, uint64_t mostValues) {
    constexpr uint64_t valuesInPiece = 1 << 19;
    Fingerprint print;
    const std::string prefix = std::string(model.metadata().string("general.architecture")) + '.';
    for (const auto& [key, value] : model.metadata().entries) {
        if (key.starts_with(prefix) || hasWord("tokenizer.ggml.model tokenizer.ggml.pre tokenizer.ggml.tokens", key))
            print.add(key + value->bytes);
    }
    std::vector<TensorPtr> tensors = model.tensors;
    std::ranges::sort(tensors, {}, &Tensor::name);
    std::vector<std::pair<TensorData, uint64_t>> pieces;
    for (const TensorPtr& tensor : tensors) {
        print.add(tensor->name + formatShape(tensor->data.shape).toStdString());
        if (!tensor->whyUnusable().isEmpty() || !tensor->data.type->holdsWeights())
            continue;
        for (uint64_t first = 0; first < std::min(mostValues, tensor->data.elements()); first += valuesInPiece)
            pieces.emplace_back(unrounded(tensor->values()), first);
    }
    const auto printOfPiece = [&](size_t index) {
        const auto& [data, first] = pieces[index];
        std::vector<float> values(std::min({valuesInPiece, mostValues, data.elements() - first}));
        data.readValues(first, values);
        return Fingerprint::of(writableBytes(std::span(values))).text();
    };
    reduceInOrder(pieces.size(), runningJob(), printOfPiece, [&](const std::string& piece) { print.add(piece); });
    return print;
}

/// Where the cache remembers the fingerprint of these files. Empty if they cannot be told again.
QString memoPathOf(const Model& model) {
    // One pending edit can differ from another in ways that only its values show.
    if (hasPendingChanges(model.converted ? *model.converted->source : model) ||
        (model.converted && model.pendingOperation != "convert"))
        return {};
    Fingerprint print = printOfValues(model, 256);
    for (const FilePtr& file : model.inputs) {
        const auto stamp = stampOf(QFileInfo(file->path()).canonicalFilePath());
        if (!file->isInPlace() || !stamp)
            return {};
        print.add(QString("%1 %2 %3 %4")
                      .arg(stamp->device)
                      .arg(stamp->inode)
                      .arg(stamp->size)
                      .arg(stamp->modified)
                      .toStdString());
    }
    return cacheFolder() + "/sensitivity/models/" + QString::fromStdString(print.text());
}

} // namespace

std::string printOfModel(const Model& model) {
    model.verifyUnchanged();
    const QString memo = memoPathOf(model);
    if (const auto known = attempt([&] { return InputFile::open(memo)->readUpTo(0, 64); });
        known && known->size() == 16)
        return *known;
    std::string print = printOfValues(model, largestSize).text();
    model.verifyUnchanged();
    // A cache that cannot be written only costs this reading again.
    std::ignore = attempt([&] {
        if (memo.isEmpty())
            return;
        makeFolders(QFileInfo(memo).path());
        writeSmallFile(memo, print);
    });
    return print;
}

} // namespace ws
