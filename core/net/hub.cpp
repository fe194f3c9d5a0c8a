#include "core/net/hub.h"

#include "core/base/error.h"
#include "core/platform/entries.h"

#include <QDir>
#include <QRegularExpression>
#include <QUrlQuery>

namespace ws::net {
namespace {

// A revision is one segment, in which a slash is %2F, or one of the Hub's own references.
constexpr auto revisionPattern = R"((?<revision>refs/(?:pr/\d+|convert/[\w.-]+)|[^/]+))";
constexpr auto kindPattern = R"((?:(?<kind>models|datasets|spaces)/)?)";

bool isOn(const char* variable) {
    return hasWord("1 on yes true", qEnvironmentVariable(variable).toLower().toStdString());
}

/// As Python's os.path.expanduser: "~" and "~user" at the start.
QString withHomeExpanded(const QString& path) {
    if (!path.startsWith('~'))
        return path;
    const QString user = path.section('/', 0, 0).mid(1);
    const QString home =
        user.isEmpty() ? QDir::homePath() : QString::fromStdString(platform::homeOf(user.toStdString()));
    return home.isEmpty() ? path : home + path.mid(1 + user.size());
}

/// As Python's os.path.expandvars: $NAME and ${NAME}, which stay as they are if they are not set.
QString withVariablesExpanded(const QString& path) {
    static const QRegularExpression variable(R"(\$(?|(\w+)|\{([^}]*)\}))");
    QString expanded;
    qsizetype done = 0;
    for (const QRegularExpressionMatch& match : variable.globalMatch(path)) {
        expanded += path.mid(done, match.capturedStart() - done) +
                    qEnvironmentVariable(match.captured(1).toUtf8().constData(), match.captured());
        done = match.capturedEnd();
    }
    return expanded + path.mid(done);
}

QString settingOr(const char* variable, const QString& otherwise) {
    return qEnvironmentVariableIsEmpty(variable) ? otherwise : qEnvironmentVariable(variable);
}

QString pathSetting(const char* variable, const QString& otherwise) {
    return withVariablesExpanded(withHomeExpanded(settingOr(variable, otherwise)));
}

QString decoded(const QString& text) {
    return QUrl::fromPercentEncoding(text.toUtf8());
}

HubAddress addressIn(const QRegularExpressionMatch& match, const QString& entry) {
    HubAddress address{.repository = match.captured("repository"),
                       .revision = decoded(match.captured("revision")),
                       .entry = entry.split('/', Qt::SkipEmptyParts).join('/')};
    if (match.hasCaptured("kind"))
        address.kind = match.captured("kind");
    if (address.revision == "main")
        address.revision.clear();
    return address;
}

/// The part of a link after the Hub's own address, if it is the Hub's.
std::optional<QString> pathOnHub(const QUrl& url) {
    QString path = url.path(QUrl::FullyEncoded);
    if (hasWord("huggingface.co www.huggingface.co hf.co", url.host().toStdString()))
        return path;
    const QUrl endpoint = hubEndpoint();
    const bool isEndpoint = url.scheme() == endpoint.scheme() && url.authority() == endpoint.authority() &&
                            path.startsWith(endpoint.path() + '/');
    return isEndpoint ? std::optional(path.mid(endpoint.path().size())) : std::nullopt;
}

QString hubHome() {
    return pathSetting("HF_HOME", settingOr("XDG_CACHE_HOME", QDir::homePath() + "/.cache") + "/huggingface");
}

} // namespace

std::optional<HubAddress> HubAddress::parse(const QString& text) {
    if (text.startsWith("hf://", Qt::CaseInsensitive)) {
        static const QRegularExpression pattern(
            QString(R"(^%1(?<repository>\w[\w.-]*(?:/\w[\w.-]*)?)(?:@%2)?(?<entry>/.*)?$)")
                .arg(kindPattern, revisionPattern));
        const auto match = pattern.match(text.mid(5));
        if (!match.hasMatch())
            fail("%1 is no address on the Hub. Write hf://org/name, perhaps with @revision and /file after it.", text);
        return addressIn(match, match.captured("entry"));
    }
    const QUrl url(text);
    static const QRegularExpression pattern(
        QString(R"(^/%1(?<repository>\w[\w.-]*(?:/\w[\w.-]*)??)(?:/(?:tree|blob|resolve|raw)/%2(?<entry>/.*)?)?/?$)")
            .arg(kindPattern, revisionPattern));
    const auto match = pattern.match(pathOnHub(url).value_or(QString()));
    // On a mirror, /voices/noir.gguf is a file like any other.
    static const QRegularExpression fileName(R"(\.(gguf|safetensors|npy|json)$)",
                                             QRegularExpression::CaseInsensitiveOption);
    if (!match.hasMatch() || (!match.hasCaptured("revision") && match.captured("repository").contains(fileName)))
        return std::nullopt;
    // The Hub's viewer of a GGUF has the file in its query.
    const QString viewed = QUrlQuery(url).queryItemValue("show_file_info", QUrl::FullyDecoded);
    return addressIn(match, viewed.isEmpty() ? decoded(match.captured("entry")) : viewed);
}

QString HubAddress::root() const {
    return "hf://" + (kind == "models" ? QString() : kind + '/') + repository +
           (revision.isEmpty() ? QString() : '@' + QUrl::toPercentEncoding(revision));
}

QUrl HubAddress::revisionUrl() const {
    return {hubEndpoint().toString() + "/api/" + kind + '/' + repository + "/revision/" +
            QUrl::toPercentEncoding(revision.isEmpty() ? "main" : revision)};
}

QUrl HubAddress::treeUrl(const QString& commit) const {
    return {hubEndpoint().toString() + "/api/" + kind + '/' + repository + "/tree/" + QUrl::toPercentEncoding(commit) +
            "?recursive=true&expand=false"};
}

QUrl HubAddress::filesUrl(const QString& commit) const {
    return {hubEndpoint().toString() + '/' + (kind == "models" ? QString() : kind + '/') + repository + "/resolve/" +
            QUrl::toPercentEncoding(commit) + '/'};
}

QUrl hubEndpoint() {
    const QString chosen = qEnvironmentVariable("HF_ENDPOINT").trimmed();
    return {chosen.isEmpty() ? "https://huggingface.co" : QString(chosen).remove(QRegularExpression("/+$"))};
}

QByteArray hubToken() {
    if (isOn("HF_HUB_DISABLE_IMPLICIT_TOKEN"))
        return {};
    const auto cleaned = [](QByteArray token) { return token.replace('\r', "").replace('\n', "").trimmed(); };
    for (const char* variable : {"HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"}) {
        if (QByteArray token = cleaned(qgetenv(variable)); !token.isEmpty())
            return token;
    }
    QFile saved(pathSetting("HF_TOKEN_PATH", hubHome() + "/token"));
    return saved.open(QIODevice::ReadOnly) ? cleaned(saved.read(1 << 14)) : QByteArray();
}

QString hubCacheFolder() {
    return pathSetting("HF_HUB_CACHE", settingOr("HUGGINGFACE_HUB_CACHE", hubHome() + "/hub"));
}

bool isHubOffline() {
    return isOn(qEnvironmentVariableIsEmpty("HF_HUB_OFFLINE") ? "TRANSFORMERS_OFFLINE" : "HF_HUB_OFFLINE");
}

} // namespace ws::net
