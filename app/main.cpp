#include "core/base/hints.h"
#include "core/platform/process.h"
#include "ui/document/settings.h"
#include "ui/shell/main_window.h"

#include <QApplication>
#include <QCommandLineParser>

namespace {

/// Help and the version need no display.
std::unique_ptr<QCoreApplication> applicationFor(int& argc, char** argv) {
    const auto onlyPrints = [](const char* word) { return ws::hasWord("-h --help -v --version", word); };
    // What follows -- is a file's name.
    if (std::any_of(argv + 1, std::find(argv + 1, argv + argc, std::string_view("--")), onlyPrints))
        return std::make_unique<QCoreApplication>(argc, argv);
    return std::make_unique<QApplication>(argc, argv);
}

} // namespace

int main(int argc, char** argv) {
    ws::platform::prepareProcess();
    const auto application = applicationFor(argc, argv);
    QApplication::setApplicationName("weightsmith");
    QApplication::setApplicationVersion(WEIGHTSMITH_VERSION);
    QApplication::setDesktopFileName("weightsmith");

    QCommandLineParser parser;
    parser.setApplicationDescription(ws::msg("Inspect, convert, quantize, compare and audit models."));
    parser.addHelpOption();
    parser.addVersionOption();
    parser.addPositionalArgument(
        "MODEL", ws::msg("A GGUF, safetensors or npy file, a model folder, a URL, hf://org/repo or ollama:NAME"),
        "[MODEL...]");
    parser.process(*application);

    ws::setHintWords({{ws::Hint::KeepVectors, ws::msg("cancel, and tick that box in the export’s options")},
                      {ws::Hint::ChooseLlama, ws::msg("with “Choose llama.cpp…”")},
                      {ws::Hint::Importance, ws::msg("choose or make one in Quantize, under Importance matrix")},
                      {ws::Hint::ChooseBranch, ws::msg("under Branch")},
                      {ws::Hint::ChooseComponent, ws::msg("beside the branch")},
                      {ws::Hint::ValueFromFile, ws::msg("with “Load from file…”")},
                      {ws::Hint::Convert, ws::msg("with File ▸ Export as GGUF")},
                      {ws::Hint::LeaveOutTower, ws::msg("under Vision tower")},
                      {ws::Hint::NameSplitting, ws::msg("under Text splitting")},
                      {ws::Hint::StayPacked, ws::msg("the type “As the target” keeps it packed")},
                      {ws::Hint::AllowQuantized, ws::msg("under Allow on the Audit page")},
                      {ws::Hint::AddPrefix, ws::msg("beside No match")},
                      {ws::Hint::KeepTied, ws::msg("under Tied head")},
                      {ws::Hint::TakeEverything, ws::msg("for all of it, choose Everything")},
                      {ws::Hint::AdapterBase, ws::msg("with File ▸ Export as GGUF")}});
    ws::applyTheme(ws::settings::theme());
    ws::MainWindow window;
    window.show();
    window.workspace().open(parser.positionalArguments());
    return QApplication::exec();
}
