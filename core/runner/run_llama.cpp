#include "core/runner/run_llama.h"

#include "core/io/platform.h"

#include <QCoreApplication>
#include <QProcess>
#include <QScopeGuard>

namespace ws {
namespace {

constexpr qsizetype mostOutput = 128 << 10;
constexpr qsizetype mostLog = 8 << 10;
constexpr int millisecondsBetweenLooks = 20;

QString lastLines(const QByteArray& log) {
    constexpr qsizetype most = 12;
    const QStringList lines = displayLines(log.toStdString()).split('\n', Qt::SkipEmptyParts);
    return lines.last(std::min(most, lines.size())).join('\n');
}

[[noreturn]] void refuseChatConsole() {
    fail("This llama-cli can only chat. Choose llama-completion or llama, from the same release.");
}

void verifyEndedWell(const QProcess& process, const QByteArray& log) {
    const bool hasCrashed = process.exitStatus() == QProcess::CrashExit;
    if (!hasCrashed && process.exitCode() == 0)
        return;
    if (rejectedConversationFlag(log))
        refuseChatConsole();
    const QString name = fileNameOf(process.program());
    const QString what = hasCrashed ? msg("%1 crashed, or was killed for lack of memory.", name)
                                    : msg("%1 ended with code %2.", name, process.exitCode());
    throw Error((what + "\n\n" + lastLines(log)).trimmed());
}

} // namespace

QByteArray runLlama(const QString& program, const QString& modelPath, const TrialRequest& request, const Job& job,
                    const OutputListener& listener) {
    job.throwIfStopped();
    QProcess process;
    process.setStandardInputFile(QProcess::nullDevice());
    process.setChildProcessModifier([parent = QCoreApplication::applicationPid()] { platform::tieChildTo(parent); });
    process.start(program, llamaArguments(program, modelPath, request));
    if (!process.waitForStarted(-1))
        fail("Cannot start %1: %2", fileNameOf(program), process.errorString());
    // It has nothing to save, and it does not answer gentler signals while it loads.
    const auto killer = qScopeGuard([&process] {
        platform::killGroupOf(process.processId());
        process.kill();
        process.waitForFinished(-1);
    });

    QByteArray output;
    QByteArray log;
    while (process.state() != QProcess::NotRunning) {
        process.waitForFinished(millisecondsBetweenLooks);
        job.throwIfStopped();
        log = (log + process.readAllStandardError()).right(mostLog);
        const QByteArray more = process.readAllStandardOutput();
        output += more;
        if (isChatConsole(output))
            refuseChatConsole();
        if (output.size() > mostOutput)
            fail("The program wrote far more than was asked for. Is it llama-completion?");
        if (listener && !more.isEmpty())
            listener(output);
    }
    verifyEndedWell(process, log);
    return output;
}

} // namespace ws
