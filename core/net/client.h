#pragma once

#include "core/net/http.h"

#include <atomic>
#include <functional>
#include <mutex>

namespace ws::net {

/// The server said no, and would again.
class Refusal : public Error {
public:
    Refusal(const QString& message, int status) : Error(message), m_status(status) {}

    int status() const { return m_status; }

private:
    int m_status;
};

/// The requests for one model: it follows redirects, guards the token, waits and tries again, and words the failures.
class Client {
public:
    /// `repository` is "org/name" if the model is on the Hub, and only then is the token used.
    explicit Client(QString repository = {});

    /// Reads a successful reply, and says whether that is all. It may throw a ConnectionError. `hasAdvanced` is for it
    /// to set when it has kept something, which starts the count of tries again.
    using Consume = std::function<bool(Reply& reply, bool& hasAdvanced)>;

    /// Asks until `consume` has it all. Each try takes its headers anew. Messages call the file `label`.
    void get(const QUrl& url, const std::function<Headers()>& headers, const QString& label, const Consume& consume);

    /// Keeps the first failure in reading a header, for Folder::throwIfUnreachable().
    void remember(const Error& error);
    void throwIfFailed();

private:
    std::unique_ptr<Reply> follow(QUrl url, const Headers& headers, const QString& label);
    Refusal refusalOf(const Reply& reply, const QString& label) const;

    QString m_repository;
    QUrl m_hub;
    QByteArray m_token;
    std::atomic<bool> m_hasConnected = false;
    std::mutex m_mutex;
    std::optional<Error> m_failure;
};

/// Whether a redirect or a link stays with HTTP, and does not give up encryption.
bool isSafeToFollow(const QUrl& from, const QUrl& to);

using ClientPtr = std::shared_ptr<Client>;

} // namespace ws::net
