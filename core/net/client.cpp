#include "core/net/client.h"

#include "core/base/job.h"
#include "core/net/hub.h"

#include <QDateTime>
#include <QRegularExpression>

#include <thread>

namespace ws::net {
namespace {

using namespace std::chrono_literals;
using Milliseconds = std::chrono::milliseconds;

constexpr int mostTries = 6;
constexpr int mostRedirects = 10;
constexpr auto longestWait = 310s; // the Hub counts requests in windows of five minutes

bool isSameOrigin(const QUrl& a, const QUrl& b) {
    const auto portOf = [](const QUrl& url) { return url.port(url.scheme() == "https" ? 443 : 80); };
    return a.scheme() == b.scheme() && a.host() == b.host() && portOf(a) == portOf(b);
}

bool mayPass(int status) {
    return status == 408 || status == 429 || (status >= 500 && status != 501);
}

/// What the server says in Retry-After, or in the Hub's `RateLimit: "api";r=0;t=55`.
std::optional<Milliseconds> askedWait(const Reply& reply) {
    const QString after = reply.header("retry-after");
    bool isSeconds = false;
    if (const uint seconds = after.toUInt(&isSeconds); isSeconds)
        return std::chrono::seconds(seconds);
    if (const QDateTime time = QDateTime::fromString(QString(after).replace("GMT", "+0000"), Qt::RFC2822Date);
        time.isValid())
        return Milliseconds(std::max<qint64>(QDateTime::currentDateTimeUtc().msecsTo(time), 0));
    static const QRegularExpression reset(R"(\bt\s*=\s*(\d+))");
    const auto match = reset.match(reply.header("ratelimit"));
    return reply.status() == 429 && match.hasMatch()
               ? std::optional<Milliseconds>(std::chrono::seconds(match.captured(1).toUInt() + 1))
               : std::nullopt;
}

void pause(Milliseconds time) {
    Progress& progress = *runningJob().progress;
    const auto end = std::chrono::steady_clock::now() + time;
    const auto over = qScopeGuard([&] { progress.secondsToWait = 0; });
    for (auto left = time; left > 0ms;
         left = std::chrono::duration_cast<Milliseconds>(end - std::chrono::steady_clock::now())) {
        throwIfJobStopped();
        progress.secondsToWait = std::chrono::ceil<std::chrono::seconds>(left).count();
        std::this_thread::sleep_for(std::min(left, 20ms));
    }
}

} // namespace

bool isSafeToFollow(const QUrl& from, const QUrl& to) {
    return to.scheme() == "https" || (to.scheme() == "http" && from.scheme() == "http");
}

Client::Client(QString repository)
    : m_repository(std::move(repository)),
      m_hub(hubEndpoint()),
      m_token(m_repository.isEmpty() ? QByteArray() : hubToken()) {}

std::unique_ptr<Reply> Client::follow(QUrl url, const Headers& headers, const QString& label) {
    for (int hop = 0; hop <= mostRedirects; ++hop) {
        const bool isTrusted = !m_token.isEmpty() && isSameOrigin(url, m_hub);
        auto reply = std::make_unique<Reply>(url, isTrusted ? headers + Headers{{"Authorization", "Bearer " + m_token}}
                                                            : headers);
        m_hasConnected = true;
        // Reading a short body to its end lets the connection be used again.
        if (reply->status() / 100 != 2)
            std::ignore = attempt([&] { reply->readAll(1 << 16); });
        const QByteArray location = reply->header("location");
        if (reply->status() / 100 != 3 || location.isEmpty())
            return reply;
        const QUrl next = url.resolved(QUrl::fromEncoded(location));
        if (!isSafeToFollow(url, next))
            fail("%1 redirects from %2 to %3, which is not safe to follow.", label, url.scheme(),
                 next.scheme().toStdString());
        url = next;
    }
    fail("%1 redirects more than %2 times.", label, mostRedirects);
}

Refusal Client::refusalOf(const Reply& reply, const QString& label) const {
    const int status = reply.status();
    const QByteArray code = reply.header("x-error-code");
    const bool isHub = !m_repository.isEmpty() && isSameOrigin(reply.url(), m_hub);
    const QString login = m_token.isEmpty() ? msg("set HF_TOKEN or run `hf auth login`")
                                            : msg("check that your token is valid and may read it");
    if (code == "GatedRepo")
        return {
            msg("%1 is gated. Accept its terms on its page on the Hub, and %2.", isHub ? m_repository : label, login),
            status};
    if (isHub && code == "RevisionNotFound")
        return {msg("The repository %1 has no such revision: %2.", m_repository, label), status};
    if (isHub && code != "EntryNotFound" && (code == "RepoNotFound" || status == 401))
        return {msg("The repository %1 does not exist, or is private. Check its name; if it is private, %2.",
                    m_repository, login),
                status};

    QByteArray detail = reply.header("x-error-message").left(300);
    if (!m_token.isEmpty())
        detail.replace(m_token, "…");
    const QString said = detail.isEmpty() ? msg("HTTP %1", status) : msg("HTTP %1: %2", status, detail.toStdString());
    if (isHub && status == 403)
        return {msg("The Hub denies access to %1 (%2). If the name is right, %3.", label, said, login), status};
    const char* text = status == 404 || status == 410   ? "%1 does not exist on the server (%2)."
                       : status == 401 || status == 403 ? "The server denies access to %1 (%2)."
                       : status == 429   ? "The server limits requests, and still refuses %1 (%2). Try again later."
                       : mayPass(status) ? "The server keeps failing on %1 (%2). Try again later."
                                         : "The server refuses to send %1 (%2).";
    return {msg(text, label, said), status};
}

void Client::get(const QUrl& url, const std::function<Headers()>& headers, const QString& label,
                 const Consume& consume) {
    for (int tries = 1;; ++tries) {
        Milliseconds wait = 500ms * (1 << (tries - 1));
        bool hasAdvanced = false;
        try {
            const std::unique_ptr<Reply> reply = follow(url, headers(), label);
            // 416 tells the size of a file that is shorter than was asked.
            if (reply->status() / 100 == 2 || reply->status() == 416) {
                if (consume(*reply, hasAdvanced))
                    return;
                throw ConnectionError(msg("the answer broke off"), true);
            }
            wait = askedWait(*reply).value_or(wait);
            if (!mayPass(reply->status()) || tries == mostTries || wait > longestWait)
                throw refusalOf(*reply, label);
        } catch (const ConnectionError& error) {
            // A server that has never answered is more likely a slip in the address than a passing fault.
            if (!hasAdvanced && (!error.mayPass() || tries == (m_hasConnected ? mostTries : 2)))
                fail(m_hasConnected ? "The connection for %1 was lost: %2." : "Cannot reach %1: %2.", label,
                     error.message());
        }
        if (hasAdvanced)
            tries = 0;
        else
            pause(wait);
    }
}

void Client::remember(const Error& error) {
    const std::scoped_lock lock(m_mutex);
    if (!m_failure)
        m_failure = error;
}

void Client::throwIfFailed() {
    const std::scoped_lock lock(m_mutex);
    if (m_failure)
        throw Error(*m_failure);
}

} // namespace ws::net
