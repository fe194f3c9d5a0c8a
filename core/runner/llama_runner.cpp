#include "core/runner/llama_runner.h"

#include "core/runner/runnable.h"

#include <QElapsedTimer>

namespace ws {
namespace {

constexpr uint32_t shortestContext = 16;

/// llama.cpp tokenizes all that it is given, however little it reads.
std::string_view partThatIsRead(const SampleText& text, Reading reading) {
    constexpr uint64_t longestToken = 64;
    size_t end =
        std::min<uint64_t>(text.bytes.size(), (reading.tokens() + 2 * uint64_t{reading.context}) * longestToken);
    while (isInsideCharacter(text.bytes, end))
        ++end;
    return std::string_view(text.bytes).substr(0, end);
}

Reading inShorterChunks(Reading reading, const SampleText& text) {
    if (reading.context <= shortestContext)
        fail("%1 is too short: llama.cpp needs at least %2 tokens. Give it several thousand.", text.name,
             2 * shortestContext);
    return {reading.context / 2, reading.chunks * 2};
}

} // namespace

LlamaRunner::LlamaRunner(LlamaChoice llama, Job job) : m_llama(std::move(llama)), m_job(std::move(job)) {}

uint64_t LlamaRunner::workOfPlacing(const Model& model) {
    return isOnDisk(model) ? 0 : workOfCopy;
}

Job LlamaRunner::quietJob() const {
    return {.stop = m_job.stop, .mayDownload = m_job.mayDownload};
}

PlacedModel LlamaRunner::place(const Model& model) {
    model.verifyUnchanged();
    PlacedModel placed{.label = model.label(), .vocabulary = vocabularySizeOf(model)};
    // Both programs abort on a tokenizer that ends every text with a token.
    if (model.metadata().find("tokenizer.ggml.add_eos_token"))
        placed.arguments << "--override-kv" << "tokenizer.ggml.add_eos_token=bool:false";
    if (isOnDisk(model)) {
        placed.path = model.files().front();
        return placed;
    }
    Model alone = model;
    alone.converted = nullptr;
    m_folder.requireRoom(roomForCopy(alone));
    const ExportPlan plan = planExport(alone, m_folder.newPath(".gguf"));
    placed.path = plan.path;
    placed.remover = std::make_shared<TemporaryFiles>(plan.paths());
    for (const ExportPlan::File& file : plan.files)
        placed.layout.push_back({plan.folder + '/' + file.name, file.image});
    writeScratchCopy(plan, quietJob());
    m_job.progress->done += workOfCopy;
    return placed;
}

ProgramOutput LlamaRunner::run(LlamaTool tool, const PlacedModel& model, std::string_view text, Reading reading,
                               const QStringList& more, const std::function<double(const ProgramOutput&)>& shareDone) {
    const QString program = findLlamaTool(m_llama.path, tool);
    const QString textPath = m_folder.newPath(".txt");
    const TemporaryFiles remover({textPath});
    writeSmallFile(textPath, text);
    const QStringList arguments = readingArguments(program, tool, model.path, textPath, reading.context);
    const QStringList threads =
        m_llama.threads > 0 ? QStringList{"-t", QString::number(m_llama.threads)} : QStringList();
    const uint64_t before = m_job.progress->done;
    const auto work = static_cast<double>(workOfRun(reading.tokens()));
    const auto watch = [&](const ProgramOutput& now) {
        m_job.progress->done = before + static_cast<uint64_t>(work * std::min(shareDone(now), 1.0));
    };
    const auto outcome = attempt([&] {
        return runProgram(program, arguments + threads + model.arguments + more, m_job, watch, readingEnvironment());
    });
    m_job.throwIfStopped();
    m_job.progress->done = before;
    if (!outcome)
        fail("llama.cpp could not read the text with %1. %2", model.label, outcome.error().message());
    return *outcome;
}

PredictionRun LlamaRunner::predict(const PlacedModel& model, const SampleText& text, Reading reading) {
    const uint64_t work = workOfRun(reading.tokens());
    for (;; reading = inShorterChunks(reading, text)) {
        const QString path = m_folder.newPath(".logits");
        const auto bytes = static_cast<double>(Predictions::bytesFor(reading, model.vocabulary));
        QElapsedTimer clock;
        clock.start();
        qint64 loaded = 0;
        // It makes the file when it has loaded the model.
        const auto shareDone = [&](const ProgramOutput& /*output*/) {
            const QFileInfo file(path);
            loaded = file.exists() ? loaded : clock.elapsed();
            return static_cast<double>(file.size()) / bytes;
        };
        const ProgramOutput written =
            run(LlamaTool::Perplexity, model, partThatIsRead(text, reading), reading,
                {"--chunks", QString::number(reading.chunks), "--kl-divergence-base", path}, shareDone);
        if (Predictions::isOnlyBegun(path))
            continue;
        if (!QFileInfo::exists(path))
            throw Error(
                msg("llama-perplexity saved no predictions for %1.\n\n%2", model.label, written.lastLines()).trimmed());
        const Predictions predictions(path);
        if (predictions.reading().context != reading.context || predictions.vocabulary() != model.vocabulary)
            fail("llama-perplexity saved predictions that are not those of %1, or not in the format that Weightsmith "
                 "knows.",
                 model.label);
        m_job.progress->done += work;
        return {predictions, printedPerplexity(written.output, predictions.reading().chunks),
                written.output.isEmpty() && written.log.isEmpty(), static_cast<double>(loaded) / 1000,
                static_cast<double>(clock.elapsed() - loaded) / 1000};
    }
}

QString LlamaRunner::collectImportance(const PlacedModel& model, const SampleText& text, Reading reading) {
    const uint64_t work = workOfRun(reading.tokens());
    // It prints "[1]9.8765," after each chunk.
    const auto shareDone = [chunks = reading.chunks](const ProgramOutput& now) {
        return static_cast<double>(now.output.count(']')) / chunks;
    };
    const QString path = m_folder.newPath(".gguf");
    // Without its saves along the way, a file means that it has finished, even where a wrapper hides how it ended.
    const QStringList arguments{"--process-output", "--output-frequency", "1000000000", "-o", path};
    const ProgramOutput written = run(LlamaTool::Imatrix, model, text.bytes, reading, arguments, shareDone);
    if (!QFileInfo::exists(path))
        throw Error(msg("llama-imatrix saved nothing for %1.\n\n%2", model.label, written.lastLines()).trimmed());
    m_job.progress->done += work;
    return path;
}

} // namespace ws
