#include "app/cli/commands.h"
#include "core/converter/gguf_adapter.h"
#include "core/edit/cast/adapter_base.h"
#include "core/edit/encode/output_type.h"
#include "core/export/suggestions.h"
#include "core/formats/adapter/folding.h"
#include "core/voices/library.h"

namespace ws::cli {
namespace {

struct ExportArguments {
    std::string model;
    std::string output;
    std::string type;
    std::optional<std::string> base;
    Conversion conversion;
};

/// What is exported: an adapter that goes to a GGUF becomes one for llama.cpp, if its base is to be had.
Edit subjectOf(const ExportArguments& arguments) {
    const ModelPtr model = openShared(library::resolve(QString::fromStdString(arguments.model)).toStdString());
    const bool isWholeGguf =
        formatOfPath(QString::fromStdString(arguments.output)) == Format::Gguf && isWholeModel(arguments.conversion);
    if (arguments.base && !isWholeGguf)
        fail("--base makes a GGUF of a whole adapter. End the output's name in .gguf, and choose no tensors.");
    const ModelPtr adapter = isWholeGguf ? foldedIfAdapter(model) : model;
    if (arguments.base)
        return convertToGgufAdapter(adapter, openShared(*arguments.base));
    if (!canBecomeGgufAdapter(*adapter))
        return {model};
    const QString base = localBaseOf(*adapter->adapter);
    Result<Edit> converted = attempt([&] {
        if (base.isEmpty())
            fail("An adapter for llama.cpp needs the model that it will run with. Name that with --base MODEL.");
        return convertToGgufAdapter(adapter, openShared(base.toStdString()));
    });
    if (!converted)
        return {.result = model,
                .questions = {{Question::Kind::RunsDifferently,
                               msg("%1 Write only its stored tensors, which lack their scale, so that they can be "
                                   "inspected but neither loaded nor fused?",
                                   converted.error().message())}}};
    converted->notices << msg("The result is an adapter for llama.cpp, laid out for %1.", base);
    return *converted;
}

ExitCode runExportCommand(const Console& console, ExportArguments arguments) {
    if (!arguments.type.empty())
        arguments.conversion.type = parseType(arguments.type);
    const Edit subject = subjectOf(arguments);
    const ExportPlan plan = planExport(*subject.result, QString::fromStdString(arguments.output), arguments.conversion);
    Outcome outcome{.notices = subject.notices, .questions = subject.questions};
    console.write({&plan, 1}, outcome);
    if (!console.json && outcome.status == Outcome::Status::Done)
        console.printWritten(plan);
    return console.finish(outcome, [&](JsonWriter& json) {
        addTensorFields(json, plan);
        addOutputFields(json, plan);
    });
}

} // namespace

void declareExport(CommandLine& line) {
    auto [save, arguments] = line.addWriting(
        "export", "Write a model or some of its tensors, perhaps in another format or type", &runExportCommand);
    save.add_option("MODEL", arguments.model, modelHelp)->required();
    save.add_option("-o,--output", arguments.output, "A .gguf, .safetensors or .npy file, or a folder for a folder")
        ->required()
        ->type_name("OUT");
    addPatterns(save, "--tensor", arguments.conversion.tensors, "What to export");
    save.add_option("--type", arguments.type, "Convert to a type such as BF16, Q8_0 or Q4_K")->type_name("TYPE");
    save.add_option("--base", arguments.base, "Make an adapter for llama.cpp, to run with this GGUF or folder")
        ->type_name("MODEL");
    save.add_flag("--keep-vectors", arguments.conversion.keepsVectors, keepVectorsHelp);
    save.add_option("--strip-prefix", arguments.conversion.stripPrefix, "Take this off the names")->type_name("PREFIX");
}

} // namespace ws::cli
