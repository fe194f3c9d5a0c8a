#include "core/net/proxy.h"

#include <QHostAddress>
#include <QNetworkProxy>
#include <QUrl>

namespace ws::net {
namespace {

QString setting(const QByteArray& name) {
    return qEnvironmentVariable(name.constData(), qEnvironmentVariable(name.toUpper().constData())).trimmed();
}

bool isExempt(const QUrl& url) {
    const QString host = url.host();
    return std::ranges::any_of(setting("no_proxy").toLower().split(',', Qt::SkipEmptyParts), [&](const QString& typed) {
        const QString entry = typed.trimmed().mid(typed.trimmed().startsWith('.') ? 1 : 0);
        return entry == "*" || host == entry || host.endsWith('.' + entry) || url.authority() == entry ||
               (entry.contains('/') && QHostAddress(host).isInSubnet(QHostAddress::parseSubnet(entry)));
    });
}

class EnvironmentProxies : public QNetworkProxyFactory {
public:
    QList<QNetworkProxy> queryProxy(const QNetworkProxyQuery& query) override {
        QString text = setting(query.url().scheme().toLatin1() + "_proxy");
        if (text.isEmpty())
            text = setting("all_proxy");
        if (isExempt(query.url()) || (text.isEmpty() && !(setting("http_proxy") + setting("https_proxy")).isEmpty()))
            return {QNetworkProxy::NoProxy};
        if (text.isEmpty())
            return systemProxyForQuery(query);
        const QUrl proxy(text.contains("://") ? text : "http://" + text);
        const bool isSocks = proxy.scheme().startsWith("socks");
        return {{isSocks ? QNetworkProxy::Socks5Proxy : QNetworkProxy::HttpProxy, proxy.host(),
                 static_cast<quint16>(proxy.port(isSocks ? 1080 : 80)), proxy.userName(), proxy.password()}};
    }
};

} // namespace

QNetworkProxyFactory* makeProxyFactory() {
    return new EnvironmentProxies;
}

} // namespace ws::net
