#include "app/cli/commands.h"

#include <QCoreApplication>

#include <clocale>
#include <iostream>

namespace ws::cli {
namespace {

ExitCode runCommandLine(std::span<char*> words) {
    CommandLine line;
    // --help lists them in this order.
    for (auto* declare : {declareInfo, declareCast, declareExtract, declareVoices, declareExport, declareQuantize,
                          declareEdit, declareStats, declareCompare, declareAudit, declareSamples})
        declare(line);
    return line.run(words);
}

} // namespace
} // namespace ws::cli

int main(int argc, char** argv) {
    using namespace ws::cli;
    // Only the network needs an application object, and making one costs time and sets the locale.
    std::optional<QCoreApplication> application;
    if (std::any_of(argv, argv + argc, [](const char* word) { return std::string_view(word).contains("://"); })) {
        static int ownWords = 1;
        application.emplace(ownWords, argv);
        std::setlocale(LC_ALL, "C");
    }
    const auto code = ws::attempt([&] { return runCommandLine({argv, static_cast<size_t>(argc)}); });
    if (!code)
        std::cerr << code.error().what() << '\n';
    const bool wasPrinted = std::cout.flush().good();
    return static_cast<int>(code && wasPrinted ? *code : ExitCode::Failed);
}
