#include "core/net/http.h"

#include "core/base/job.h"
#include "core/base/thread_pool.h"
#include "core/net/proxy.h"

#include <QCoreApplication>
#include <QNetworkAccessManager>
#include <QNetworkReply>
#include <QPointer>
#include <QSslConfiguration>
#include <QThread>

#include <condition_variable>
#include <mutex>

namespace ws::net {
namespace {

using namespace std::chrono_literals;

constexpr qint64 mostUnreadBytes = 64 << 20;
constexpr auto longestSilence = 30s;

/// Starts with the first request and ends with the application. The object stays, since a job may still post to it.
class NetworkThread : public QThread {
public:
    static NetworkThread& instance() {
        static NetworkThread* const thread = [] {
            auto created = std::make_unique<NetworkThread>();
            created->m_inbox.moveToThread(created.get());
            created->start();
            if (!created->isRunning())
                failToStartThread();
            qAddPostRoutine([] {
                instance().quit();
                instance().wait();
            });
            return created.release();
        }();
        return *thread;
    }

    static void post(const std::function<void()>& work) { QMetaObject::invokeMethod(&instance().m_inbox, work); }

    /// Only for work that was posted.
    static QNetworkAccessManager& manager() { return *instance().m_manager; }

protected:
    void run() override {
        QNetworkAccessManager manager;
        manager.setProxyFactory(makeProxyFactory());
        m_manager = &manager;
        exec();
        m_manager = nullptr;
    }

private:
    QObject m_inbox;
    QNetworkAccessManager* m_manager = nullptr;
};

/// Those of the system, and those that Python's tools would take from SSL_CERT_FILE.
const QSslConfiguration& trustedCertificates() {
    static const QSslConfiguration configuration = [] {
        QSslConfiguration usual = QSslConfiguration::defaultConfiguration();
        // The portable archive brings Mozilla's, for a system that has none.
        const QString bundled = QCoreApplication::applicationDirPath() + "/../share/weightsmith/ca-certificates.crt";
        if (QFile file(bundled); file.open(QFile::ReadOnly) && QSslConfiguration::systemCaCertificates().isEmpty())
            usual.addCaCertificates(QSslCertificate::fromDevice(&file));
        if (const QString file = qEnvironmentVariable("SSL_CERT_FILE"); !file.isEmpty())
            usual.addCaCertificates(file);
        return usual;
    }();
    return configuration;
}

QNetworkRequest requestFor(const QUrl& url, const Headers& headers) {
    QNetworkRequest request(url);
    request.setAttribute(QNetworkRequest::RedirectPolicyAttribute, QNetworkRequest::ManualRedirectPolicy);
    request.setAttribute(QNetworkRequest::CookieLoadControlAttribute, QNetworkRequest::Manual);
    // A download gets a connection of its own, which ends with it.
    request.setAttribute(QNetworkRequest::Http2AllowedAttribute, false);
    request.setRawHeader("User-Agent", "weightsmith/" WEIGHTSMITH_VERSION);
    // A range counts the bytes as they are sent.
    request.setRawHeader("Accept-Encoding", "identity");
    for (const auto& [name, value] : headers)
        request.setRawHeader(name, value);
    if (url.scheme() == "https")
        request.setSslConfiguration(trustedCertificates());
    return request;
}

} // namespace

/// What the network thread and the waiting one share.
struct Reply::Exchange {
    std::mutex mutex;
    std::condition_variable changed;
    int status = 0;
    QMap<QByteArray, QByteArray> headers;
    QByteArray unread;
    bool isFinished = false;
    std::optional<ConnectionError> failure;

    QPointer<QNetworkReply> reply; ///< only for the network thread

    /// Takes over all that has arrived. If Qt were told to hold some back, it would lose that with the connection.
    void pump() {
        if (!reply)
            return;
        const std::scoped_lock lock(mutex);
        if (status == 0) {
            status = reply->attribute(QNetworkRequest::HttpStatusCodeAttribute).toInt();
            for (const auto& [name, value] : reply->rawHeaderPairs())
                headers[name.toLower()] = value;
        }
        unread += reply->readAll();
        isFinished = reply->isFinished();
        // The codes from 200 on only repeat the status.
        if (const auto code = reply->error(); isFinished && (status == 0 || (code > 0 && code < 200))) {
            const bool isLasting = code == QNetworkReply::SslHandshakeFailedError ||
                                   code == QNetworkReply::ProxyAuthenticationRequiredError;
            failure = ConnectionError(reply->errorString(), !isLasting);
        }
        // The disk is far behind the network. The rest is asked for again when it has caught up.
        if (!isFinished && unread.size() > mostUnreadBytes) {
            isFinished = true;
            failure = ConnectionError(msg("it came faster than it could be kept"), true);
            std::exchange(reply, nullptr)->deleteLater();
        }
        changed.notify_all();
    }

    template <typename IsReady>
    std::unique_lock<std::mutex> waitUntil(IsReady isReady) {
        std::unique_lock lock(mutex);
        const auto deadline = std::chrono::steady_clock::now() + longestSilence;
        for (throwIfJobStopped(); !changed.wait_for(lock, 20ms, isReady); throwIfJobStopped()) {
            if (std::chrono::steady_clock::now() > deadline)
                throw ConnectionError(msg("nothing came for %1 seconds", longestSilence.count()), true);
        }
        return lock;
    }

    static void end(const std::shared_ptr<Exchange>& exchange) {
        // Deleting it aborts it, and drops what is queued for it.
        NetworkThread::post([exchange] { delete std::exchange(exchange->reply, nullptr).data(); });
    }
};

Reply::Reply(const QUrl& url, const Headers& headers) : m_url(url), m_exchange(std::make_shared<Exchange>()) {
    if (!QCoreApplication::instance())
        throw std::logic_error("a request without an application");
    NetworkThread::post([exchange = m_exchange, url, headers] {
        QNetworkReply* reply = exchange->reply = NetworkThread::manager().get(requestFor(url, headers));
        const auto pump = [exchange] { exchange->pump(); };
        QObject::connect(reply, &QNetworkReply::metaDataChanged, reply, pump);
        QObject::connect(reply, &QNetworkReply::readyRead, reply, pump);
        QObject::connect(reply, &QNetworkReply::finished, reply, pump);
    });
    try {
        Exchange& exchange = *m_exchange;
        const auto lock = exchange.waitUntil([&] { return exchange.status != 0 || exchange.failure; });
        if (exchange.status == 0 && exchange.failure)
            throw ConnectionError(*exchange.failure);
    } catch (...) {
        Exchange::end(m_exchange);
        throw;
    }
}

Reply::~Reply() {
    Exchange::end(m_exchange);
}

int Reply::status() const {
    return m_exchange->status;
}

QByteArray Reply::header(const QByteArray& name) const {
    return std::as_const(m_exchange->headers).value(name);
}

QByteArray Reply::readSome() {
    Exchange& exchange = *m_exchange;
    const auto lock = exchange.waitUntil([&] { return !exchange.unread.isEmpty() || exchange.isFinished; });
    if (exchange.unread.isEmpty() && exchange.failure)
        throw ConnectionError(*exchange.failure);
    return std::exchange(exchange.unread, {});
}

QByteArray Reply::readAll(uint64_t most) {
    QByteArray body;
    for (QByteArray more = readSome(); !more.isEmpty(); more = readSome()) {
        body += more;
        if (static_cast<uint64_t>(body.size()) > most)
            throw ConnectionError(msg("the answer is past the limit of %1 bytes", most), false);
    }
    if (const QByteArray promised = header("content-length");
        !promised.isEmpty() && promised.toLongLong() != body.size())
        throw ConnectionError(msg("the answer broke off"), true);
    return body;
}

} // namespace ws::net
