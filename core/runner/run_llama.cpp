#include "core/runner/run_llama.h"

#include "core/runner/process.h"

namespace ws {

QByteArray runLlama(const QString& program, const QString& modelPath, const TrialRequest& request, const Job& job,
                    const OutputListener& listener) {
    qsizetype heard = 0;
    const auto watch = [&](const ProgramOutput& written) {
        verifyCompletes(written);
        if (listener && std::exchange(heard, written.output.size()) != written.output.size())
            listener(written.output);
    };
    return runProgram(program, llamaArguments(program, modelPath, request), job, watch).output;
}

} // namespace ws
