#include "app/cli/commands.h"
#include "core/edit/encode/output_type.h"

namespace ws::cli {
namespace {

struct ExportArguments {
    std::string model;
    std::string output;
    std::string type;
    Conversion conversion;
};

ExitCode runExportCommand(const Console& console, ExportArguments arguments) {
    if (!arguments.type.empty())
        arguments.conversion.type = parseType(arguments.type);
    const ModelPtr model = openShared(arguments.model);
    const ExportPlan plan = planExport(*model, QString::fromStdString(arguments.output), arguments.conversion);
    Outcome outcome;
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
    save.add_flag("--keep-vectors", arguments.conversion.keepsVectors, keepVectorsHelp);
    save.add_option("--strip-prefix", arguments.conversion.stripPrefix, "Take this off the names")->type_name("PREFIX");
}

} // namespace ws::cli
