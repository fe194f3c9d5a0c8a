#include "app/cli/fitting.h"

#include "app/cli/figures.h"
#include "core/fit/probing.h"

namespace ws::cli {
namespace {

void announceProbing(const Model& model, const ProbeFile& file, Depth depth, const LlamaChoice& llama) {
    ProbingTimes times;
    Console::analyse([&](const Job& job) { times = estimateProbing(model, file, llama, job); });
    const QString time = depth == Depth::Quick
                             ? msg("Probing takes about %1; with --thorough it would take about %2.",
                                   formatDuration(times.quick), formatDuration(times.thorough))
                             : msg("Probing thoroughly takes about %1.", formatDuration(times.thorough));
    Console::printNotices(
        {msg("%1 The probes are kept in %2, so a run that you stop resumes, and any other size is instant.", time,
             file.path())});
}

} // namespace

CLI::Option* addFitOptions(CLI::App& command, FitArguments& arguments) {
    CLI::Option* fit = command
                           .add_option("--fit", arguments.size,
                                       "Choose the types that lose least in this size: 90MB, 4.5GiB or 4.2bpw")
                           ->type_name("SIZE");
    addRepeated(command, "--fit-types", arguments.types, "TYPE", "Choose only among these; repeat it or use commas")
        ->delimiter(',')
        ->needs(fit);
    command.add_flag("--thorough", arguments.isThorough, "Probe every matrix by itself, which takes longer")
        ->needs(fit);
    command.add_option("--sensitivity", arguments.probeFile, "Keep the probes here, and not in the cache")
        ->type_name("FILE")
        ->needs(fit);
    for (CLI::Option* option :
         addLlamaOptions(command, arguments.llama, "A UTF-8 text to probe on, in place of the built-in one"))
        option->needs(fit);
    return fit;
}

Fitted fitToSize(const Console& console, const FitSubject& subject, const QuantRecipe& recipe,
                 const std::shared_ptr<const ImportanceMatrix>& importance, const FitArguments& arguments,
                 const std::string& output) {
    const FitSize size = FitSize::parse(QString::fromStdString(arguments.size.value_or("")));
    std::vector<Type> types;
    std::ranges::transform(arguments.types, std::back_inserter(types), parseFitType);
    const Model& model = *subject.model;
    if (const QString refusal = whyNotFittable(model); !refusal.isEmpty())
        throw Error(refusal);
    if (arguments.probeFile == "")
        fail("The path of the probes is empty.");
    const ProbeSetting setting{importance, arguments.llama.textPath(),
                               QString::fromStdString(arguments.probeFile.value_or(""))};
    std::unique_ptr<ProbeFile> file;
    Console::analyse([&](const Job& /*job*/) { file = std::make_unique<ProbeFile>(model, setting); });
    const QString outputPath = output.empty() ? QString() : absolutePath(QString::fromStdString(output));
    if (outputPath == file->path())
        fail("The probes and the result cannot both be %1.", outputPath);

    const auto fitterAt = [&](Depth depth) {
        return Fitter(subject, recipe, types, std::make_shared<Probes>(file->probes()), depth);
    };
    const Depth wanted = arguments.isThorough ? Depth::Thorough : Depth::Quick;
    if (file->probes().depth() < wanted) {
        if (const QString refusal = fitterAt(wanted).whyTooSmall(size); !refusal.isEmpty())
            throw Error(refusal);
        if (!outputPath.isEmpty())
            verifyWritable(QFileInfo(outputPath).path(), 0);
        const LlamaChoice llama = arguments.llama.choice(console);
        announceProbing(model, *file, wanted, llama);
        Console::analyse([&](const Job& job) { completeProbes(model, *file, wanted, llama, job); });
    }
    Fitted fitted{.probeFile = file->path(), .depth = file->probes().depth().value_or(wanted)};
    Console::analyse([&](const Job& /*job*/) { fitted.fit = fitterAt(fitted.depth).fit(size); });
    return fitted;
}

void addFitFields(JsonWriter& json, const Fitted& fitted) {
    json.key("fit").beginObject().key("most_bytes").count(fitted.fit.mostBytes);
    addFigure(json, "predicted_kl_divergence", fitted.fit.divergence.value_or(noFigure));
    json.key("sensitivity")
        .string(fitted.probeFile)
        .key("thorough")
        .boolean(fitted.depth == Depth::Thorough)
        .endObject();
}

} // namespace ws::cli
