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

QStringList llamaArguments(const QString& program, const QString& modelPath, const TrialRequest& request);

/// The llama-cli of newer releases only chats. Some of them start their console, and never end by themselves.
bool isChatConsole(const QByteArray& output);

/// The later ones refuse our arguments instead.
bool rejectedConversationFlag(const QByteArray& log);

/// The model's words in the output so far, ready to show.
QString generatedText(QByteArray output);

/// Whether the model ended its text before the length ran out.
bool reachedEndOfText(const QByteArray& output);

} // namespace ws
