#include "app/cli/commands.h"
#include "app/cli/disk_changes.h"
#include "app/cli/llama_options.h"
#include "core/quality/calibration.h"

namespace ws::cli {
namespace {

struct CalibrateArguments {
    std::string model;
    std::string output;
    LlamaArguments llama;
};

void addCalibrationFields(JsonWriter& json, const Calibration& calibration) {
    json.key("bytes").count(calibration.file.size()).key("text").string(std::string_view(calibration.matrix.dataset));
    json.key("tokens").count(calibration.tokens).key("entries").count(calibration.matrix.byTensor.size());
    json.key("unreached_experts").beginObject();
    for (const auto& [name, experts] : calibration.matrix.unreachedExperts)
        json.key(name).counts(experts);
    json.endObject();
}

ExitCode runCalibrate(const Console& console, const CalibrateArguments& arguments) {
    if (arguments.output.empty())
        fail("The path of the output is empty.");
    const QString path = absolutePath(QString::fromStdString(arguments.output));
    const ModelPtr model = openShared(arguments.model);
    refuseToReplaceOtherThanMatrix(path);
    verifyWritable(QFileInfo(path).path(), 0);
    const bool replaces = pathIsTaken(path);
    Outcome outcome;
    if (replaces)
        outcome.questions.push_back({Question::Kind::OutputExists, msg("%1 exists. Replace it?", path)});
    if (!console.confirm(outcome))
        return console.finish(outcome);

    Calibration calibration;
    Console::analyse([&](const Job& job) {
        calibration = calibrate(model, arguments.llama.textPath(), arguments.llama.choice(console), job);
    });
    refuseToReplaceOtherThanMatrix(path);
    publishSmallFile(*prepareSmallFile(path, calibration.file), path, replaces);
    outcome.notices = calibration.notices;
    Console::printNotices(outcome.notices);
    if (!console.json)
        Console::print(msg("Wrote %1: %2, from %3 tokens of %4.", path,
                           counted(calibration.matrix.byTensor.size(), "%1 entry", "%1 entries"), calibration.tokens,
                           calibration.matrix.dataset));
    return console.finish(
        outcome, [&](JsonWriter& json) { addCalibrationFields(json.key("output").string(path), calibration); });
}

} // namespace

void declareCalibrate(CommandLine& line) {
    auto [calibrate, arguments] =
        line.add("calibrate", "Make an importance matrix, by running a model on a text in llama.cpp", &runCalibrate);
    calibrate.add_option("MODEL", arguments.model, "A GGUF, or a folder that converts")->required();
    calibrate.add_option("-o,--output", arguments.output, "The matrix, a .gguf file")->type_name("OUT")->required();
    addLlamaOptions(calibrate, arguments.llama, "A UTF-8 text to read, in place of the built-in one");
}

} // namespace ws::cli
