#pragma once

#include "core/runner/process.h"

/// What we know about llama.cpp's programs: their names, their arguments and what they print.
namespace ws {

/// What both models of a trial are asked.
struct TrialRequest {
    QString prompt;
    int seed = 1;
    int tokens = 128;
    double temperature = 0; ///< above it, texts part by chance
    bool isChat = true;     ///< the prompt is a user's message, for the model's chat template
};

/// The program to run. `chosen` is a program or a folder, or empty to look on PATH. Throws if there is none.
QString findLlama(const QString& chosen);

/// Which llama.cpp reads texts, and how.
struct LlamaChoice {
    QString path;    ///< as for findLlama()
    int threads = 0; ///< 0 leaves that to llama.cpp
};

enum class LlamaTool : uint8_t { Perplexity, Imatrix };

/// The same for one of the programs that read a text. A failure says how to get it.
QString findLlamaTool(const QString& chosen, LlamaTool tool);

/// "Get it with …"
QString howToGetLlama();

/// What both of those programs are told.
QStringList readingArguments(const QString& program, LlamaTool tool, const QString& modelPath, const QString& textPath,
                             uint32_t context);

/// The user's environment, less the settings of llama.cpp that would change what it computes or prints.
QProcessEnvironment readingEnvironment();

/// The perplexity that llama-perplexity printed after the last of `chunks`, or nothing.
std::optional<double> printedPerplexity(const QByteArray& output, uint32_t chunks);

QStringList llamaArguments(const QString& program, const QString& modelPath, const TrialRequest& request);

/// Throws if what a program has written shows that it does not simply complete a prompt and end.
void verifyCompletes(const ProgramOutput& written);

/// The model's words in the output so far, ready to show.
QString generatedText(QByteArray output);

/// Whether the model ended its text before the length ran out.
bool reachedEndOfText(const QByteArray& output);

} // namespace ws
