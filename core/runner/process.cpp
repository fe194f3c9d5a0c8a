#include "core/runner/process.h"

#include "core/io/platform.h"

#include <QCoreApplication>
#include <QProcess>
#include <QScopeGuard>

namespace ws {
namespace {

constexpr qsizetype mostLog = 8 << 10;
constexpr qsizetype mostProgramOutput = 16 << 20;
constexpr int millisecondsBetweenLooks = 20;

void verifyEndedWell(const QProcess& process, const ProgramOutput& written) {
    const bool hasCrashed = process.exitStatus() == QProcess::CrashExit;
    if (!hasCrashed && process.exitCode() == 0)
        return;
    const QString name = fileNameOf(process.program());
    const QString what = hasCrashed ? msg("%1 crashed, or was killed for lack of memory.", name)
                                    : msg("%1 ended with code %2.", name, process.exitCode());
    throw Error((what + "\n\n" + written.lastLines()).trimmed());
}

} // namespace

QString ProgramOutput::lastLines() const {
    constexpr qsizetype most = 12;
    const QStringList lines = displayLines(log.toStdString()).split('\n', Qt::SkipEmptyParts);
    return lines.last(std::min(most, lines.size())).join('\n');
}

ProgramOutput runProgram(const QString& program, const QStringList& arguments, const Job& job,
                         const ProgramWatcher& watch, const QProcessEnvironment& environment) {
    job.throwIfStopped();
    QProcess process;
    process.setProcessEnvironment(environment);
    process.setStandardInputFile(QProcess::nullDevice());
    process.setChildProcessModifier([parent = QCoreApplication::applicationPid()] { platform::tieChildTo(parent); });
    process.start(program, arguments);
    if (!process.waitForStarted(-1))
        fail("Cannot start %1: %2", fileNameOf(program), process.errorString());
    // It has nothing to save, and it does not answer gentler signals while it loads.
    const auto killer = qScopeGuard([&process] {
        platform::killGroupOf(process.processId());
        process.kill();
        process.waitForFinished(-1);
    });

    ProgramOutput written;
    while (process.state() != QProcess::NotRunning) {
        process.waitForFinished(millisecondsBetweenLooks);
        job.throwIfStopped();
        written.log = (written.log + process.readAllStandardError()).right(mostLog);
        written.output += process.readAllStandardOutput();
        watch(written);
        if (written.output.size() > mostProgramOutput)
            fail("%1 wrote far more than was asked for.", fileNameOf(program));
    }
    verifyEndedWell(process, written);
    return written;
}

} // namespace ws
