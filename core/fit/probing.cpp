#include "core/fit/probing.h"

#include "core/edit/encode/retype.h"
#include "core/fit/fitter.h"
#include "core/fit/probed_copy.h"
#include "core/quality/divergence.h"
#include "core/runner/runnable.h"

namespace ws {
namespace {

/// What is still to be run, and on how much text.
struct Agenda {
    std::optional<SampleText> calibrationText;
    std::vector<ProbeGroup> groups;
    size_t checks = 0;
    Reading forProbes;
    Reading forChecks;
};

/// A fit starts from the values before any pending quantization, so those are what it calibrates on and checks against.
Model beforeRounding(const Model& model) {
    std::vector<Retyping> retypings;
    for (size_t position = 0; position < model.tensors.size(); ++position) {
        const TensorData& data = model.tensors[position]->data;
        if (data.type->isBlock() && data.source->unencoded())
            retypings.push_back({position, unrounded(model.tensors[position]->values()).type});
    }
    Draft draft{model};
    if (!retypings.empty())
        encodeAgain(draft, retypings);
    return draft.model;
}

Reading readingOf(const Model& model, uint32_t context, uint32_t tokens) {
    context = contextFor(model, context);
    return {context, tokens / context};
}

SampleText probeTextOf(const ProbeFile& file) {
    return file.text().excerpts(200, 16 << 10);
}

/// Without a matrix from the user, all of one is made. With one, only the entry for the head, which llama-imatrix
/// leaves out, and for which a few chunks are enough.
std::optional<SampleText> calibrationTextOf(const Model& model, const ProbeFile& file, const LlamaChoice& llama) {
    const Probes& probes = file.probes();
    constexpr size_t mostBytes = 200 << 10;
    if (probes.isCalibrated || !probes.errors.empty())
        return std::nullopt;
    if (!probes.importance)
        return file.text().bytes.size() > mostBytes ? file.text().excerpts(4 << 10, mostBytes) : file.text();
    const bool lacksHead = !probes.importance->byTensor.contains(headNameOf(model)) && canCalibrateHead(model);
    if (lacksHead && attempt([&] { return findLlamaTool(llama.path, LlamaTool::Imatrix); }))
        return file.text().excerpts(400, 8 << 10);
    return std::nullopt;
}

Agenda agendaOf(const Model& model, const ProbeFile& file, Depth depth, const LlamaChoice& llama) {
    return {calibrationTextOf(model, file, llama), file.probes().groupsLeft(depth), file.probes().checksLeft(depth),
            readingOf(model, 256, 512), readingOf(model, 512, 3072)};
}

/// Fails before the long work for what would stop it later.
void verifyReady(const Model& model, const ProbeFile& file, const LlamaChoice& llama) {
    if (const QString refusal = whyNotFittable(model); !refusal.isEmpty())
        throw Error(refusal);
    findLlamaTool(llama.path, LlamaTool::Perplexity);
    if (!file.probes().importance)
        findLlamaTool(llama.path, LlamaTool::Imatrix);
}

uint64_t roomFor(const Agenda& agenda, const Model& model, const Probes& probes) {
    const uint64_t copy = std::max(roomForCopy(model), roomForCopy(ProbedCopy::modelFor(model, probes.matrices)));
    return std::max(agenda.calibrationText ? roomForCalibrating(model) : 0,
                    copy + 2 * Predictions::bytesFor(agenda.forChecks, vocabularySizeOf(model)));
}

void addCalibration(LlamaRunner& runner, const Model& model, const SampleText& text, ProbeFile& file) {
    Calibration calibration = calibrate(runner, model, text);
    if (const auto& given = file.probes().importance) {
        std::erase_if(calibration.matrix.byTensor, [&](const auto& entry) { return entry.first != headNameOf(model); });
        calibration.notices = {msg("%1 has no entry for %2, which gives the logits, so one was measured for it.",
                                   fileNameOf(given->path), headNameOf(model))};
    }
    file.add(calibration);
}

/// A probe is heard best where it moves the predictions well above llama.cpp's own rounding, and still in proportion.
void addProbe(ProbedCopy& copy, const ProbeGroup& group, Depth depth, ProbeFile& file, Progress& progress,
              uint64_t work) {
    constexpr double aim = 0.03;
    constexpr double tooFar = 0.25;
    const auto errorFor = [](double perError) { return std::clamp(aim / perError, 0.001, 0.1); };
    const std::vector<Sensitivity> known = sensitivitiesOf(file.probes(), depth);
    double perError = 0;
    for (const size_t index : group)
        perError += known[index].isHeard ? known[index].perError : 0;
    Probe probe{group, perError > 0 ? errorFor(perError) : 0.02};
    probe.divergence = copy.divergenceWith(group, probe.error);
    if (const double gentler = errorFor(probe.divergence / probe.error);
        probe.divergence > tooFar && gentler < probe.error) {
        progress.total += work;
        probe.error = gentler;
        probe.divergence = copy.divergenceWith(group, probe.error);
    }
    file.add(probe);
}

void addChecks(LlamaRunner& runner, const ModelPtr& model, const Agenda& agenda, Depth depth, ProbeFile& file) {
    // From about 2 bits a weight to about 6, as shares of the way from the smallest mix to Q8_0.
    constexpr std::array<double, checksForEachDepth> shares{0.09, 0.22, 0.42, 0.7};
    const SampleText text = file.text().excerpts(2 << 10, 64 << 10);
    const Predictions reference = runner.predict(runner.place(*model), text, agenda.forChecks).predictions;
    std::vector<Type> types = usualFitTypes();
    std::erase_if(types, [](Type type) { return !type->isBlock(); });
    const Fitter fitter(FitSubject::of(model), {}, types, std::make_shared<Probes>(file.probes()), depth);
    for (const double share : std::span(shares).last(agenda.checks)) {
        const auto span = static_cast<double>(fitter.largest() - fitter.smallest());
        const Fit fit = fitter.fit({fitter.smallest() + static_cast<uint64_t>(share * span)});
        throwIfAny(fit.plan.errors);
        const Predictions mixed =
            runner.predict(runner.place(*fit.plan.edit.result), text, reference.reading()).predictions;
        model->verifyUnchanged();
        file.add(MixCheck{depth, fitter.sumOf(fit.plan.rows).value_or(0),
                          divergenceOf(mixed, reference, runner.quietJob()).mean});
    }
}

/// In the units of LlamaRunner.
uint64_t workOf(const Agenda& agenda, const Model& model) {
    const uint64_t probe = LlamaRunner::workOfRun(agenda.forProbes.tokens());
    const uint64_t check = LlamaRunner::workOfRun(agenda.forChecks.tokens());
    return (agenda.calibrationText ? workOfCalibrating(model, *agenda.calibrationText) : 0) +
           (agenda.groups.empty() ? 0 : LlamaRunner::workOfCopy + probe * (agenda.groups.size() + 1)) +
           (agenda.checks == 0
                ? 0
                : LlamaRunner::workOfPlacing(model) + check + agenda.checks * (LlamaRunner::workOfCopy + check));
}

} // namespace

QString whyNotFittable(const Model& model) {
    if (const QString reason = whyNotRunnable(model); !reason.isEmpty())
        return msg("Fitting a size runs the model. %1", reason);
    return fitMatricesOf(model).empty() ? msg("%1 has no matrix whose rows a quantized type fits.", model.label())
                                        : QString();
}

ProbingTimes estimateProbing(const Model& pending, const ProbeFile& file, const LlamaChoice& llama, const Job& job) {
    const JobScope scope(job);
    const Model model = beforeRounding(pending);
    verifyReady(model, file, llama);
    const Agenda quick = agendaOf(model, file, Depth::Quick, llama);
    LlamaRunner runner(llama, job);
    runner.folder().requireRoom(roomFor(quick, model, file.probes()));
    job.progress->stage = "Timing llama.cpp";
    job.progress->total = LlamaRunner::workOfPlacing(model) + LlamaRunner::workOfRun(quick.forProbes.tokens());
    const PredictionRun run = runner.predict(runner.place(model), probeTextOf(file), quick.forProbes);

    const auto secondsFor = [&](const Agenda& agenda) {
        // Each check is a whole quantization, and the probes between them encode every weight a few times.
        constexpr double weightsPerSecond = 40e6;
        const double copies = static_cast<double>(agenda.checks + (agenda.groups.empty() ? 0 : 2));
        const double runs = static_cast<double>(agenda.groups.size() + agenda.checks + 3);
        const double perWork =
            run.secondsToRead / static_cast<double>(LlamaRunner::workOfRun(agenda.forProbes.tokens()));
        return runs * run.secondsToLoad + static_cast<double>(workOf(agenda, model)) * perWork +
               copies * static_cast<double>(takeInventory(model).total.parameters) / weightsPerSecond;
    };
    return {file.probes().depth() ? 0 : secondsFor(quick), secondsFor(agendaOf(model, file, Depth::Thorough, llama))};
}

void completeProbes(const Model& pending, ProbeFile& file, Depth depth, const LlamaChoice& llama, const Job& job) {
    if (file.probes().depth() >= depth)
        return;
    const JobScope scope(job);
    const Model model = beforeRounding(pending);
    verifyReady(model, file, llama);
    LlamaRunner runner(llama, job);
    runner.folder().requireRoom(roomFor(agendaOf(model, file, depth, llama), model, file.probes()));
    file.openForAdding();
    const Agenda agenda = agendaOf(model, file, depth, llama);
    const Probes& probes = file.probes();
    job.progress->total = workOf(agenda, model);

    if (agenda.calibrationText)
        addCalibration(runner, model, *agenda.calibrationText, file);
    if (probes.errors.empty()) {
        job.progress->stage = "Trying each type";
        const ErrorTable errors = sampleTypeErrors(probes.matrices, probes.importance.get(), runner.quietJob());
        model.verifyUnchanged();
        file.add(errors);
    }
    if (!agenda.groups.empty()) {
        job.progress->stage = "Probing";
        ProbedCopy copy(runner, model, probes, probeTextOf(file), agenda.forProbes);
        for (const ProbeGroup& group : agenda.groups) {
            model.verifyUnchanged();
            addProbe(copy, group, depth, file, *job.progress, LlamaRunner::workOfRun(agenda.forProbes.tokens()));
        }
    }
    job.progress->stage = "Checking the predictions";
    if (agenda.checks > 0)
        addChecks(runner, std::make_shared<Model>(model), agenda, depth, file);
}

} // namespace ws
