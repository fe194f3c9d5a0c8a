#pragma once

#include <QMap>
#include <QString>

#include <functional>
#include <mutex>
#include <thread>

class QTcpSocket;

namespace ws::test {

/// An HTTP server on loopback that serves ranges of files, and misbehaves on request.
class WebServer {
public:
    using Headers = QMap<QByteArray, QByteArray>;

    struct Request {
        QString target;  ///< as it was sent, with its query
        QString path;    ///< decoded
        Headers headers; ///< by names in lower case
    };

    struct Answer {
        int status = 200;
        Headers headers;
        QByteArray body;
        qsizetype sent = -1; ///< if not negative, the connection is cut after so much of the body
        bool hangs = false;  ///< instead of being cut, it stays open
    };

    /// May change the answer that a well-behaved server would give.
    using Fault = std::function<void(const Request&, Answer&)>;

    WebServer();
    Q_DISABLE_COPY_MOVE(WebServer)

    /// "http://127.0.0.1:PORT" and `path`.
    QString url(const QString& path = {}) const;

    void put(const QString& path, const std::string& bytes);
    void setFault(const Fault& fault);

    /// Serves the files of `folder` as the Hub serves a repository: a listing, and files under a commit.
    void putRepository(const QString& repository, const QString& folder, const QString& commit = "c0ffee");

    std::vector<Request> requests() const;
    uint64_t bytesSent() const { return m_bytesSent; }

private:
    Answer answer(const Request& request);
    void serve(QTcpSocket& socket, const std::stop_token& stop);

    mutable std::mutex m_mutex;
    QMap<QString, QByteArray> m_files;
    Fault m_fault;
    std::vector<Request> m_requests;
    std::atomic<uint64_t> m_bytesSent = 0;
    quint16 m_port = 0;
    std::jthread m_thread;
};

/// Points the Hub's settings at a server for as long as it lives, with no token and no proxy.
class HubSettings {
public:
    explicit HubSettings(const WebServer& hub);
    ~HubSettings();
    Q_DISABLE_COPY_MOVE(HubSettings)

    /// A null value unsets the variable.
    void set(const char* variable, const QByteArray& value);

private:
    QMap<QByteArray, QByteArray> m_before;
};

} // namespace ws::test
