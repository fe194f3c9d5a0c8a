#include "tests/support/web_server.h"

#include <QDirIterator>
#include <QNetworkProxy>
#include <QRegularExpression>
#include <QTcpServer>
#include <QTcpSocket>
#include <QUrl>

#include <future>

namespace ws::test {
namespace {

/// Gives each connection a thread, as a client has several open at once.
class Listener : public QTcpServer {
public:
    std::function<void(QTcpSocket&, const std::stop_token&)> serve;

protected:
    void incomingConnection(qintptr descriptor) override {
        m_threads.emplace_back([this, descriptor](const std::stop_token& stop) {
            QTcpSocket socket;
            socket.setSocketDescriptor(descriptor);
            serve(socket, stop);
        });
    }

private:
    std::vector<std::jthread> m_threads;
};

WebServer::Request parsed(const QByteArray& text) {
    const QList<QByteArray> lines = text.split('\n');
    WebServer::Request request{.target = lines.front().split(' ').value(1)};
    request.path = QUrl(request.target).path();
    for (const QByteArray& line : lines.mid(1))
        request.headers[line.left(line.indexOf(':')).toLower()] = line.mid(line.indexOf(':') + 1).trimmed();
    return request;
}

} // namespace

WebServer::WebServer() {
    std::promise<quint16> port;
    std::future<quint16> listening = port.get_future();
    m_thread = std::jthread([this, port = std::move(port)](const std::stop_token& stop) mutable {
        Listener listener;
        listener.serve = std::bind_front(&WebServer::serve, this);
        listener.setProxy(QNetworkProxy::NoProxy);
        listener.listen(QHostAddress::LocalHost);
        port.set_value(listener.serverPort());
        while (!stop.stop_requested())
            listener.waitForNewConnection(10);
    });
    m_port = listening.get();
}

QString WebServer::url(const QString& path) const {
    return QString("http://127.0.0.1:%1").arg(m_port) + path;
}

void WebServer::put(const QString& path, const std::string& bytes) {
    const std::scoped_lock lock(m_mutex);
    m_files[path] = QByteArray::fromStdString(bytes);
}

void WebServer::setFault(const Fault& fault) {
    const std::scoped_lock lock(m_mutex);
    m_fault = fault;
}

void WebServer::putRepository(const QString& repository, const QString& folder, const QString& commit) {
    QStringList siblings;
    QStringList tree;
    for (QDirIterator files(folder, QDir::Files, QDirIterator::Subdirectories); files.hasNext();) {
        QFile file(files.next());
        if (!file.open(QIODevice::ReadOnly))
            qFatal("Cannot read %s.", qPrintable(file.fileName()));
        const QString name = QDir(folder).relativeFilePath(file.fileName());
        put(QString("/%1/resolve/%2/%3").arg(repository, commit, name), file.readAll().toStdString());
        siblings << "{\"rfilename\": \"" + name + "\"}";
        tree << QString(R"({"type": "file", "path": "%1"})").arg(name);
    }
    put("/api/models/" + repository + "/tree/" + commit, QString("[%1]").arg(tree.join(',')).toStdString());
    put("/api/models/" + repository + "/revision/main",
        QString(R"({"sha": "%1", "siblings": [%2]})").arg(commit, siblings.join(',')).toStdString());
}

std::vector<WebServer::Request> WebServer::requests() const {
    const std::scoped_lock lock(m_mutex);
    return m_requests;
}

WebServer::Answer WebServer::answer(const Request& request) {
    const std::scoped_lock lock(m_mutex);
    m_requests.push_back(request);
    const QByteArray file = m_files.value(request.path);
    Answer answer{m_files.contains(request.path) ? 200 : 404,
                  {{"ETag", '"' + QByteArray::number(qulonglong{qHash(file)}) + '"'}},
                  file};
    const auto range = QRegularExpression(R"(^bytes=(\d+)-(\d+)$)").match(request.headers.value("range"));
    if (answer.status == 200 && range.hasMatch()) {
        const qsizetype first = range.captured(1).toLongLong();
        answer.body = file.mid(first, range.captured(2).toLongLong() + 1 - first);
        answer.status = answer.body.isEmpty() ? 416 : 206;
        const QString span =
            answer.body.isEmpty() ? "*" : QString("%1-%2").arg(first).arg(first + answer.body.size() - 1);
        answer.headers["Content-Range"] = QString("bytes %1/%2").arg(span).arg(file.size()).toLatin1();
    }
    if (m_fault)
        m_fault(request, answer);
    return answer;
}

void WebServer::serve(QTcpSocket& socket, const std::stop_token& stop) {
    const auto isOpen = [&] { return !stop.stop_requested() && socket.state() == QAbstractSocket::ConnectedState; };
    QByteArray text;
    while (!text.contains("\r\n\r\n")) {
        if (!isOpen())
            return;
        socket.waitForReadyRead(10);
        text += socket.readAll();
    }
    const Answer reply = answer(parsed(text));
    socket.write(QString("HTTP/1.1 %1 -\r\nConnection: close\r\nContent-Length: %2\r\n")
                     .arg(reply.status)
                     .arg(reply.body.size())
                     .toLatin1());
    for (const auto& [name, value] : reply.headers.asKeyValueRange())
        socket.write(name + ": " + value + "\r\n");
    const QByteArray body = reply.sent < 0 ? reply.body : reply.body.left(reply.sent);
    m_bytesSent += body.size();
    socket.write("\r\n" + body);
    while (isOpen() && socket.bytesToWrite() > 0)
        socket.waitForBytesWritten(10);
    while (isOpen() && reply.hangs)
        socket.waitForReadyRead(10);
}

HubSettings::HubSettings(const WebServer& hub) {
    for (const char* variable : {"HF_TOKEN", "HUGGING_FACE_HUB_TOKEN", "HF_TOKEN_PATH", "HF_HUB_OFFLINE",
                                 "TRANSFORMERS_OFFLINE", "HF_HUB_DISABLE_IMPLICIT_TOKEN"})
        set(variable, {});
    set("HF_HOME", qgetenv("XDG_DATA_HOME") + "/no-hub");
    set("HF_ENDPOINT", hub.url("/").toLatin1());
    set("no_proxy", "*");
}

HubSettings::~HubSettings() {
    const QMap<QByteArray, QByteArray> before = m_before;
    for (const auto& [variable, value] : before.asKeyValueRange())
        set(variable.constData(), value);
}

void HubSettings::set(const char* variable, const QByteArray& value) {
    if (!m_before.contains(variable))
        m_before[variable] = qgetenv(variable);
    if (value.isNull())
        qunsetenv(variable);
    else
        qputenv(variable, value);
}

} // namespace ws::test
