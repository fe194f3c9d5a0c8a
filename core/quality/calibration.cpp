#include "core/quality/calibration.h"

#include "core/architectures/constraints.h"
#include "core/base/grouped_messages.h"
#include "core/edit/quantize/exemption.h"
#include "core/formats/detect.h"
#include "core/formats/gguf/gguf.h"
#include "core/formats/gguf/split.h"
#include "core/runner/runnable.h"

#include <bit>

namespace ws {
namespace {

constexpr std::string_view ownHead = "output.weight";
constexpr std::string_view embeddingsName = "token_embd.weight";

bool needsUntying(const Model& model) {
    return !model.find(ownHead) && canCalibrateHead(model);
}

/// llama-imatrix b9222 measures a head only under its own name, and a tied one is the largest matrix of a small model.
Model withOwnHead(Model model) {
    if (!needsUntying(model))
        return model;
    auto head = std::make_shared<Tensor>(*model.find(embeddingsName));
    head->name = ownHead;
    head->id = newTensorId();
    head->change = msg("copied from the embeddings");
    model.tensors.push_back(std::move(head));
    return model;
}

Reading wholeReadingOf(const Model& model, const SampleText& text) {
    // llama-imatrix needs two chunks, and a token is seldom over eight bytes.
    const auto longest = static_cast<uint32_t>(std::clamp<size_t>(std::bit_floor(text.bytes.size() / 16), 16, 512));
    const uint32_t context = contextFor(model, longest);
    constexpr double bytesInToken = 3.4;
    return {context, static_cast<uint32_t>(static_cast<double>(text.bytes.size()) / bytesInToken / context) + 1};
}

/// What llama-imatrix wrote, under the model's own names and without our temporary paths.
std::string tidiedFile(const Model& written, const Model& model, const SampleText& text) {
    Metadata keys = written.metadata();
    keys.set("imatrix.datasets", Value::ofStrings({text.name.toStdString()}));
    std::vector<TensorPtr> tensors;
    for (const TensorPtr& tensor : written.tensors) {
        auto renamed = std::make_shared<Tensor>(*tensor);
        if (renamed->name.starts_with(ownHead))
            renamed->name.replace(0, ownHead.size(), headNameOf(model));
        tensors.push_back(std::move(renamed));
    }
    const FileImage image = gguf::layOut(written.ggufVersion, keys, tensors);
    std::string bytes = image.header;
    bytes.resize(image.size);
    for (const FileImage::Placed& placed : image.contents)
        placed.data.read(0, writableBytes(std::span(bytes).subspan(placed.offset, placed.data.bytes)));
    return bytes;
}

QStringList unusedTensorNotices(const Model& model, const ImportanceMatrix& matrix) {
    const ModelFacts facts = factsOf(model);
    GroupedMessages unused;
    for (const TensorPtr& tensor : model.tensors) {
        const Identity identity = identify(tensor->name, facts);
        if (identity.layer >= 0 && exemptionOf(*tensor, identity, facts) == Exemption::None &&
            !matrix.byTensor.contains(tensor->name))
            unused.add(msg("llama.cpp did not use these matrices, so they have no entry"), tensor->name);
    }
    return unused.messages();
}

} // namespace

std::string headNameOf(const Model& model) {
    return std::string(model.find(ownHead) ? ownHead : embeddingsName);
}

QString calibratedMatrixName(std::string_view textName) {
    return "calibrated-on-" + displayText(textName);
}

bool canCalibrateHead(const Model& model) {
    const TensorPtr embeddings = model.find(embeddingsName);
    return model.find(ownHead) || (embeddings && embeddings->parts().empty() &&
                                   takesOwnHead(model.metadata().string("general.architecture")) == Answer::Yes);
}

uint64_t workOfCalibrating(const Model& model, const SampleText& text) {
    return LlamaRunner::workOfPlacing(withOwnHead(model)) +
           LlamaRunner::workOfRun(wholeReadingOf(model, text).tokens());
}

uint64_t roomForCalibrating(const Model& model) {
    // A column's sum is written twice, and a column has some hundreds of weights at the least.
    return roomForCopy(withOwnHead(model)) + model.tensorBytes() / 32;
}

Calibration calibrate(LlamaRunner& runner, const Model& model, const SampleText& text) {
    if (constexpr size_t leastBytes = 256; text.bytes.size() < leastBytes)
        fail("%1 is too short to calibrate on. Give it several thousand tokens.", text.name);
    runner.job().progress->stage = "Calibrating";
    const Reading reading = wholeReadingOf(model, text);
    const QString raw = runner.collectImportance(runner.place(withOwnHead(model)), text, reading);
    const QString tidied = runner.folder().newPath(".gguf");
    const TemporaryFiles remover({raw, tidied});
    model.verifyUnchanged();

    Calibration calibration;
    const Result<void> read = attempt([&] {
        ImportanceMatrix::read(raw);
        const FilePtr file = InputFile::open(raw);
        if (isOldImportanceMatrix(*file))
            fail("It is in the format from before July 2025, which does not tell the experts apart. Update llama.cpp.");
        calibration.file = tidiedFile(gguf::open(*Folder::onDisk(QFileInfo(raw).path()), file), model, text);
    });
    if (!read)
        fail("llama-imatrix wrote a file that cannot be used. %1", read.error().message());
    writeSmallFile(tidied, calibration.file);
    calibration.matrix = *ImportanceMatrix::read(tidied);
    calibration.matrix.path = calibratedMatrixName(calibration.matrix.dataset);
    calibration.tokens = calibration.matrix.chunks * reading.context;
    calibration.notices = unreachedExpertNotices(calibration.matrix) + unusedTensorNotices(model, calibration.matrix);
    return calibration;
}

Calibration calibrate(const ModelPtr& model, const QString& textPath, const LlamaChoice& llama, const Job& job) {
    const JobScope scope(job);
    const Edit form = runnableForm(model);
    const SampleText text = SampleText::forCalibrating(textPath);
    findLlamaTool(llama.path, LlamaTool::Imatrix);
    LlamaRunner runner(llama, job);
    runner.folder().requireRoom(roomForCalibrating(*form.result));
    job.progress->total = workOfCalibrating(*form.result, text);
    Calibration calibration = calibrate(runner, *form.result, text);
    calibration.notices += model->damageNotices();
    if (constexpr uint64_t fewTokens = 2000; calibration.tokens < fewTokens)
        calibration.notices << msg("Only %1 tokens were read, so the matrix may suit little else.", calibration.tokens);
    return calibration;
}

QStringList unreachedExpertNotices(const ImportanceMatrix& matrix) {
    std::map<int, std::set<uint64_t>> byLayer;
    for (const auto& [name, experts] : matrix.unreachedExperts)
        byLayer[identify(name, {}).layer].insert(experts.begin(), experts.end());
    QStringList places;
    uint64_t count = 0;
    for (const auto& [layer, experts] : byLayer) {
        QStringList numbers;
        for (const uint64_t expert : experts)
            numbers << QString::number(expert);
        places << msg("%1 in layer %2", formatList(numbers, 12), QString::number(layer));
        count += experts.size();
    }
    if (count == 0)
        return {};
    constexpr qsizetype mostLayers = 8;
    const QString listed =
        places.first(std::min(places.size(), mostLayers)).join("; ") + (places.size() > mostLayers ? "; …" : "");
    return {msg("The text never reached %1 (%2). All their columns count alike. A longer or more varied text may reach "
                "them.",
                counted(count, "%1 expert", "%1 experts"), listed)};
}

void refuseToReplaceOtherThanMatrix(const QString& path) {
    if (pathIsTaken(path) && !attempt([&] { return ImportanceMatrix::read(path); }))
        fail("%1 exists and is no importance matrix, so it is not replaced.", path);
}

} // namespace ws
