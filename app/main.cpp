#include "ui/document/settings.h"
#include "ui/shell/main_window.h"

#include <QApplication>
#include <QCommandLineParser>

#include <csignal>

int main(int argc, char** argv) {
    // A file size limit is then a write error like any other.
    std::signal(SIGXFSZ, SIG_IGN);

    const QApplication application(argc, argv);
    QApplication::setApplicationName("weightsmith");
    QApplication::setApplicationVersion(WEIGHTSMITH_VERSION);
    QApplication::setDesktopFileName("weightsmith");

    QCommandLineParser parser;
    parser.setApplicationDescription(ws::msg("Inspect models, cast voices onto them and export the result."));
    parser.addHelpOption();
    parser.addVersionOption();
    parser.addPositionalArgument(
        "MODEL", ws::msg("A GGUF, safetensors or npy file, a model folder, a URL or hf://org/repo"), "[MODEL...]");
    parser.process(application);

    ws::applyTheme(ws::settings::theme());
    ws::MainWindow window;
    window.show();
    window.workspace().open(parser.positionalArguments());
    return QApplication::exec();
}
