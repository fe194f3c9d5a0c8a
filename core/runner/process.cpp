#include "core/runner/process.h"

#include "core/io/input_file.h"
#include "core/platform/process.h"

#include <QProcess>
#include <QScopeGuard>

namespace ws {
namespace {

constexpr qsizetype mostLog = 8 << 10;
constexpr qsizetype mostProgramOutput = 16 << 20;
constexpr int millisecondsBetweenLooks = 20;

void startInTree(QProcess& process, const platform::ProcessTree& tree, const QString& program,
                 const QStringList& arguments) {
#ifdef Q_OS_WIN
    process.setCreateProcessArgumentsModifier(
        [](QProcess::CreateProcessArguments* call) { call->flags |= platform::ProcessTree::creationFlags(); });
#else
    process.setChildProcessModifier([&tree] { tree.enter(); });
#endif
    process.start(program, arguments);
    if (!process.waitForStarted(-1))
        fail("Cannot start %1: %2", fileNameOf(program), process.errorString());
    if (const std::error_code failure = tree.adopt(process.processId()))
        fail("Cannot start %1: %2", fileNameOf(program), systemError(failure));
}

void verifyEndedWell(const QProcess& process, const ProgramOutput& written) {
    const bool hasCrashed = process.exitStatus() == QProcess::CrashExit;
    if (!hasCrashed && process.exitCode() == 0)
        return;
    const QString name = fileNameOf(process.program());
    const QString what = hasCrashed ? msg("%1 crashed, or was killed for lack of memory.", name)
                                    : msg("%1 ended with code %2.", name, process.exitCode());
    throw Error((what + "\n\n" + written.lastLines()).trimmed());
}

ProgramOutput superviseProgram(QProcess& process, const QString& program, const QStringList& arguments, const Job& job,
                               const std::function<bool(const ProgramOutput&)>& isDone) {
    job.throwIfStopped();
    const platform::ProcessTree tree;
    startInTree(process, tree, program, arguments);
    // It has nothing to save, and it does not answer gentler signals while it loads.
    const auto killer = qScopeGuard([&] {
        tree.kill(process.processId());
        process.kill();
        process.waitForFinished(-1);
    });

    ProgramOutput written;
    while (process.state() != QProcess::NotRunning) {
        process.waitForFinished(millisecondsBetweenLooks);
        job.throwIfStopped();
        written.log = (written.log + process.readAllStandardError()).right(mostLog);
        written.output += process.readAllStandardOutput();
        if (isDone(written))
            return written;
        if (written.output.size() > mostProgramOutput)
            fail("%1 wrote far more than was asked for.", fileNameOf(program));
    }
    verifyEndedWell(process, written);
    return written;
}

} // namespace

QString ProgramOutput::lastLines() const {
    constexpr qsizetype most = 12;
    const QStringList lines = displayLines(log.toStdString()).split('\n', Qt::SkipEmptyParts);
    return lines.last(std::min(most, lines.size())).join('\n');
}

ProgramOutput runProgram(const QString& program, const QStringList& arguments, const Job& job,
                         const ProgramWatcher& watch, const QProcessEnvironment& environment) {
    QProcess process;
    process.setProcessEnvironment(environment);
    process.setStandardInputFile(QProcess::nullDevice());
    return superviseProgram(process, program, arguments, job, [&](const ProgramOutput& written) {
        watch(written);
        return false;
    });
}

ProgramOutput runProgramUntil(const QString& program, const QStringList& arguments, const Job& job,
                              const std::function<bool(const ProgramOutput&)>& isDone,
                              const QProcessEnvironment& environment) {
    QProcess process;
    process.setProcessEnvironment(environment);
    return superviseProgram(process, program, arguments, job, isDone);
}

} // namespace ws
