#include "app/cli/commands.h"
#include "app/cli/disk_changes.h"
#include "core/base/hints.h"
#include "core/platform/process.h"

#include <QCoreApplication>

#include <clocale>
#include <iostream>

namespace ws::cli {
namespace {

ExitCode runCommandLine(std::span<char*> words) {
    CommandLine line;
    // --help lists them in this order.
    for (auto* declare : {declareInfo, declareList, declareCast, declareExtract, declareVoices, declareExport,
                          declareConvert, declareQuantize, declareCalibrate, declareMeasure, declareEdit, declareStats,
                          declareCompare, declareAudit, declareRepair, declareSamples})
        declare(line);
    return line.run(words);
}

/// Output that is lost fails a command that only prints. For one that has written, the code tells of the disk.
ExitCode exitCodeAfter(const Result<ExitCode>& code) {
    const bool hasWritten = !changedPaths().isEmpty();
    const bool wasPrinted = std::cout.flush().good();
    if (!code) {
        std::cerr << code.error().what() << '\n';
        return hasWritten ? ExitCode::PartlyWritten : ExitCode::Failed;
    }
    if (!wasPrinted)
        std::cerr << (hasWritten ? "note: The files are written, but standard output is closed or full.\n"
                                 : "error: Standard output is closed or full.\n");
    return wasPrinted || hasWritten ? *code : ExitCode::Failed;
}

} // namespace
} // namespace ws::cli

int main(int argc, char** argv) {
    using namespace ws::cli;
    ws::platform::prepareProcess();
    // Only the network needs an application object, and making one costs time and sets the locale.
    std::optional<QCoreApplication> application;
    if (std::any_of(argv, argv + argc, [](const char* word) { return std::string_view(word).contains("://"); })) {
        static int ownWords = 1;
        application.emplace(ownWords, argv);
        std::setlocale(LC_ALL, "C");
    }
    ws::setHintWords({{ws::Hint::KeepVectors, "see --keep-vectors"},
                      {ws::Hint::ChooseLlama, "with --llama"},
                      {ws::Hint::Importance, "calibrate makes one, for quantize --imatrix"},
                      {ws::Hint::ChooseBranch, "see --strip-prefix"},
                      {ws::Hint::ChooseComponent, "as in --add-prefix NAME/"},
                      {ws::Hint::ValueFromFile, "see --set-file"},
                      {ws::Hint::Convert, "see the convert command"},
                      {ws::Hint::LeaveOutTower, "see --no-mmproj"},
                      {ws::Hint::NameSplitting, "see --pre"},
                      {ws::Hint::StayPacked, "--quant target keeps it packed"},
                      {ws::Hint::AllowQuantized, "see audit --allow-quantized"},
                      {ws::Hint::AddPrefix, "see --add-prefix"},
                      {ws::Hint::KeepTied, "see --keep-tied"},
                      {ws::Hint::KeepTokenizer, "--keep-tokenizer leaves the model’s"},
                      {ws::Hint::TakeEverything, "for all of it, see --everything"},
                      {ws::Hint::AdapterBase, "see export --base"}});
    const auto code = ws::attempt([&] { return runCommandLine({argv, static_cast<size_t>(argc)}); });
    return static_cast<int>(exitCodeAfter(code));
}
