#pragma once

#include "core/base/error.h"

#include <QUrl>

#include <memory>

/// HTTP for threads that may block. The requests themselves run on one thread with an event loop of its own.
namespace ws::net {

/// No answer came, or it broke off. The message is a clause.
class ConnectionError : public Error {
public:
    ConnectionError(const QString& reason, bool mayPass) : Error(reason), m_mayPass(mayPass) {}

    /// Whether trying again could help.
    bool mayPass() const { return m_mayPass; }

private:
    bool m_mayPass;
};

using Headers = QList<std::pair<QByteArray, QByteArray>>;

/// One GET, which follows no redirect. Whatever waits here throws when the running job is stopped.
class Reply {
public:
    /// Waits for the status and the headers.
    Reply(const QUrl& url, const Headers& headers);
    ~Reply();
    Q_DISABLE_COPY_MOVE(Reply)

    const QUrl& url() const { return m_url; }
    int status() const;

    /// `name` is in lower case. Empty if the header is absent.
    QByteArray header(const QByteArray& name) const;

    /// The next bytes of the body; none at its end.
    QByteArray readSome();

    /// Throws if the body is longer than `most`.
    QByteArray readAll(uint64_t most);

private:
    struct Exchange;

    QUrl m_url;
    std::shared_ptr<Exchange> m_exchange;
};

} // namespace ws::net
