#include "ui/dialogs/trial/llama_process.h"

#include "core/io/platform.h"
#include "ui/dialogs/trial/llama_command.h"

#include <QCoreApplication>
#include <QCoroProcess>
#include <QCoroSignal>

namespace ws {
namespace {

constexpr qsizetype mostOutput = 128 << 10;
constexpr qsizetype mostLog = 8 << 10;

QString lastLines(const QByteArray& log) {
    constexpr qsizetype most = 12;
    const QStringList lines = displayLines(log.toStdString()).split('\n', Qt::SkipEmptyParts);
    return lines.last(std::min(most, lines.size())).join('\n');
}

} // namespace

LlamaProcess::LlamaProcess() {
    m_process.setStandardInputFile(QProcess::nullDevice());
    m_process.setChildProcessModifier([parent = QCoreApplication::applicationPid()] { platform::tieChildTo(parent); });
    connect(&m_process, &QProcess::started, this, &LlamaProcess::startedOrFailed);
    connect(&m_process, &QProcess::errorOccurred, this, &LlamaProcess::startedOrFailed);
    connect(&m_process, &QProcess::readyReadStandardOutput, this, &LlamaProcess::readOutput);
    connect(&m_process, &QProcess::readyReadStandardError, this,
            [this] { m_logTail = (m_logTail + m_process.readAllStandardError()).right(mostLog); });
}

QCoro::Task<> LlamaProcess::run(QString program, QStringList arguments) {
    m_process.start(program, arguments);
    // QCoro's waitForStarted() does not notice a failure to start.
    if (m_process.state() == QProcess::Starting)
        co_await qCoro(this, &LlamaProcess::startedOrFailed);
    auto process = qCoro(m_process);
    if (m_process.state() != QProcess::NotRunning)
        co_await process.waitForFinished(-1);
    deleteLater();
}

void LlamaProcess::stop() {
    endWith(Error(msg("Cancelled."), Error::Kind::Cancelled));
}

void LlamaProcess::endWith(const Error& reason) {
    if (!m_whyEnded)
        m_whyEnded = reason;
    // It has nothing to save, and it does not answer gentler signals while it loads.
    platform::killGroupOf(m_process.processId());
    m_process.kill();
}

void LlamaProcess::readOutput() {
    const QByteArray more = m_process.readAllStandardOutput();
    if (m_whyEnded)
        return;
    m_output += more;
    if (isChatConsole(m_output))
        endWith(Error(tr("This llama-cli can only chat. Choose llama-completion, from the same release.")));
    else if (m_output.size() > mostOutput)
        endWith(Error(tr("The program wrote far more than was asked for. Is it llama-completion?")));
    else
        Q_EMIT wrote(m_output);
}

Result<QByteArray> LlamaProcess::outcome() const {
    if (m_whyEnded)
        return std::unexpected(*m_whyEnded);
    const QString name = fileNameOf(m_process.program());
    if (m_process.error() == QProcess::FailedToStart)
        return std::unexpected(Error(tr("Cannot start %1: %2").arg(name, m_process.errorString())));
    const bool hasCrashed = m_process.exitStatus() == QProcess::CrashExit;
    if (!hasCrashed && m_process.exitCode() == 0)
        return m_output;
    const QString what = hasCrashed ? tr("%1 crashed, or was killed for lack of memory.").arg(name)
                                    : tr("%1 ended with code %2.").arg(name, QString::number(m_process.exitCode()));
    return std::unexpected(Error((what + "\n\n" + lastLines(m_logTail)).trimmed()));
}

} // namespace ws
