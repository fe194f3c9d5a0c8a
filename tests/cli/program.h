#pragma once

#include "tests/support/checks.h"

#include <QProcess>

#include <csignal>

namespace ws::test {

/// weightsmith-cli, run in a sandbox with pipes for a terminal.
class Program {
public:
    /// On Linux, `prepare` runs in the child before the program does.
    Program(const Sandbox& box, const QStringList& arguments, const QStringList& environment = {},
            [[maybe_unused]] const std::function<void()>& prepare = {}) {
        process.setWorkingDirectory(box.path());
        process.setEnvironment(QProcess::systemEnvironment() + environment);
#ifdef Q_OS_LINUX
        process.setChildProcessModifier([prepare] {
            // A shell starts background jobs with Ctrl-C ignored.
            std::signal(SIGINT, SIG_DFL);
            if (prepare)
                prepare();
        });
#endif
        process.start(QCoreApplication::applicationDirPath() + "/weightsmith-cli", arguments);
        process.closeWriteChannel();
    }

    struct Ending {
        int code = -1; ///< -1 if it did not exit by itself
        QString out;
        QString err;

        QJsonValue json() const { return jsonOf(out.toStdString()); }
    };

    Ending wait() {
        const bool exited = process.waitForFinished(-1) && process.exitStatus() == QProcess::NormalExit;
        return {exited ? process.exitCode() : -1, process.readAllStandardOutput(), process.readAllStandardError()};
    }

    QProcess process;
};

/// The environment in which tests/faults/shim.cpp follows `settings`.
inline QStringList faultSettings(const QStringList& settings) {
    return settings + QStringList{"LD_PRELOAD=" + QCoreApplication::applicationDirPath() + "/libfault_shim.so",
                                  "ASAN_OPTIONS=verify_asan_link_order=0"};
}

/// The words of `command` are separated by spaces.
inline Program::Ending run(const Sandbox& box, const QString& command) {
    return Program(box, QProcess::splitCommand(command)).wait();
}

} // namespace ws::test
