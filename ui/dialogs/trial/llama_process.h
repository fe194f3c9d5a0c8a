#pragma once

#include "core/base/error.h"

#include <QCoroTask>
#include <QProcess>

namespace ws {

/// One run of llama.cpp. A large model takes a while to die and QProcess's destructor would wait for that, so this
/// belongs to no widget: it deletes itself once the process has ended.
class LlamaProcess : public QObject {
    Q_OBJECT

public:
    LlamaProcess();

    /// Ends when the process has.
    QCoro::Task<> run(QString program, QStringList arguments);

    /// Its whole output, until run()'s awaiter next suspends. A failure holds its last lines, or is Cancelled.
    Result<QByteArray> outcome() const;

    /// Returns at once.
    void stop();

Q_SIGNALS:
    /// Carries all that it has written so far.
    void wrote(const QByteArray& output);
    void startedOrFailed();

private:
    void readOutput();
    void endWith(const Error& reason);

    QByteArray m_output;
    QByteArray m_logTail;
    std::optional<Error> m_whyEnded;
    QProcess m_process;
};

} // namespace ws
