#pragma once

#include "core/base/error.h"

/// What we know about llama.cpp's programs: their names, their arguments and what they print.
namespace ws {

/// What both models of a trial are asked.
struct TrialRequest {
    QString prompt;
    int seed = 1;
    int tokens = 128;
    double temperature = 0.8;
    bool isChat = true; ///< the prompt is a user's message, for the model's chat template
};

/// The program to run. `chosen` is a program or a folder, or empty to look on PATH. Throws if there is none.
QString findLlama(const QString& chosen);

QStringList llamaArguments(const QString& modelPath, const TrialRequest& request);

/// Whether this is how the llama-cli of newer releases starts. That one only chats, and never ends by itself.
bool isChatConsole(const QByteArray& output);

/// The model's words in the output so far, ready to show.
QString generatedText(QByteArray output);

/// Whether the model ended its text before the length ran out.
bool reachedEndOfText(const QByteArray& output);

} // namespace ws
