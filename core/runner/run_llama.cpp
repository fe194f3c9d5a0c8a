#include "core/runner/run_llama.h"

#include "core/runner/process.h"

namespace ws {

QByteArray runLlama(const QString& program, const QString& modelPath, const TrialRequest& request, const Job& job,
                    const OutputListener& listener) {
    constexpr qsizetype mostOutput = 128 << 10;
    qsizetype heard = 0;
    const auto watch = [&](const ProgramOutput& written) {
        if (isChatConsole(written.output) || rejectedConversationFlag(written.log))
            fail("This llama-cli can only chat. Choose llama-completion or llama, from the same release.");
        if (written.output.size() > mostOutput)
            fail("The program wrote far more than was asked for. Is it llama-completion?");
        if (listener && std::exchange(heard, written.output.size()) != written.output.size())
            listener(written.output);
    };
    return runProgram(program, llamaArguments(program, modelPath, request), job, watch).output;
}

} // namespace ws
