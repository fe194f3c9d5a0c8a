#include "app/cli/commands.h"
#include "app/cli/deliver_voice.h"
#include "core/voices/library.h"

namespace ws::cli {
namespace {

struct ExtractArguments {
    std::string model;
    std::string output;
    std::optional<std::string> libraryName;
    std::optional<std::string> base;
    Extraction extraction;
};

ExitCode runExtract(const Console& console, ExtractArguments arguments) {
    if (arguments.output.empty() && !arguments.libraryName)
        fail("Say where the voice goes: to a file with -o, or into the library with --library NAME.");
    const ModelPtr model = formNamedBy(openShared(arguments.model), arguments.extraction.tensors);
    if (arguments.base)
        arguments.extraction.base = openShared(*arguments.base);
    const NewVoice voice = extractVoice(model, arguments.extraction);
    return deliverVoice(console, voice,
                        arguments.libraryName
                            ? library::planEntry(voice, QString::fromStdString(*arguments.libraryName))
                            : planVoiceFile(voice, QString::fromStdString(arguments.output)));
}

} // namespace

void declareExtract(CommandLine& line) {
    auto [extract, arguments] =
        line.addWriting("extract", "Take a head or other tensors out of a model, as a voice or a delta", &runExtract);
    extract.add_option("MODEL", arguments.model, modelHelp)->required();
    auto* output = extract.add_option("-o,--output", arguments.output, "A .safetensors or .gguf file");
    extract.add_option("--library", arguments.libraryName, "Put it in the voice library instead, under this name")
        ->excludes(output->type_name("VOICE"))
        ->type_name("NAME");
    addPatterns(extract, "--tensor", arguments.extraction.tensors, "What to take instead of the head");
    extract.add_option("--base", arguments.base, "Subtract this model, which makes a delta")->type_name("MODEL");
    extract.add_option("--architecture", arguments.extraction.architecture, architectureHelp)->type_name("NAME");
}

} // namespace ws::cli
