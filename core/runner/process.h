#pragma once

#include "core/base/job.h"

#include <QProcessEnvironment>

namespace ws {

/// What a program has written so far.
struct ProgramOutput {
    QByteArray output;
    QByteArray log; ///< the end of its standard error

    /// The end of the log, ready to show.
    QString lastLines() const;
};

/// Called many times a second while a program runs, on the thread that runs it. Throwing ends the program.
using ProgramWatcher = std::function<void(const ProgramOutput&)>;

/// Runs a program without a shell, and blocks until it has ended. A stop kills it and whatever it has started. A crash,
/// or an exit code other than 0, is thrown with the last lines of the log.
ProgramOutput runProgram(const QString& program, const QStringList& arguments, const Job& job,
                         const ProgramWatcher& watch,
                         const QProcessEnvironment& environment = QProcessEnvironment::systemEnvironment());

/// The same for a program that then waits for input. It gets none, and is killed once `isDone` says so.
ProgramOutput runProgramUntil(const QString& program, const QStringList& arguments, const Job& job,
                              const std::function<bool(const ProgramOutput&)>& isDone,
                              const QProcessEnvironment& environment);

} // namespace ws
