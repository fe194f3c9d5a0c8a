#include "core/net/remote_folder.h"

#include "core/net/hub_listing.h"
#include "core/net/remote_file.h"

#include <set>

namespace ws::net {
namespace {

/// The files under one address. Each is opened once, so that no header is fetched twice.
class Site {
public:
    ClientPtr client;
    QUrl base; ///< ends in a slash
    QString root;
    std::set<QString> names;
    bool isListed = false;         ///< else `names` are only likely, and the server is asked about each
    std::map<QString, QUrl> given; ///< as the user gave it, with its query

    std::shared_ptr<const RemoteFile> file(const QString& name) {
        const std::scoped_lock lock(m_mutex);
        auto& opened = m_files[name];
        if (!opened) {
            const QUrl url = given.contains(name)
                                 ? given[name]
                                 : QUrl::fromEncoded(base.toEncoded() + QUrl::toPercentEncoding(name, "/"));
            opened = std::make_shared<RemoteFile>(client, url, root + '/' + name);
        }
        return opened;
    }

    bool has(const QString& name) {
        if (isListed || given.contains(name))
            return names.contains(name);
        // Some servers answer any path, with a page or with the one file that they have.
        const auto found = file(name);
        if (!found->exists())
            return false;
        if (name.endsWith(".json"))
            return QByteArray::fromStdString(found->readUpTo(0, 64))
                .replace("\xEF\xBB\xBF", "")
                .trimmed()
                .startsWith('{');
        // Weights are known by their contents too, but a tokenizer or a template could be anything.
        const bool isGuessed = names.contains(name) && !name.endsWith(".safetensors");
        return !isGuessed || !file("weightsmith-probe-for-an-absent-file")->exists();
    }

private:
    std::mutex m_mutex;
    std::map<QString, std::shared_ptr<const RemoteFile>> m_files;
};

class RemoteFolder : public Folder {
public:
    /// `inner` is empty, or a path under the site's root.
    RemoteFolder(std::shared_ptr<Site> site, const QString& inner)
        : Folder(inner.isEmpty() ? site->root : site->root + '/' + inner),
          m_site(std::move(site)),
          m_prefix(inner.isEmpty() ? QString() : inner + '/') {}

    QStringList files() const override {
        QStringList names = descendants();
        names.removeIf([this](const QString& name) { return name.contains('/') || !has(name); });
        return names;
    }

    QStringList folders() const override {
        QStringList names;
        for (const QString& name : descendants()) {
            if (name.contains('/') && !name.startsWith('.'))
                names << name.section('/', 0, 0);
        }
        names.removeDuplicates();
        return names;
    }

    bool has(const QString& name) const override { return m_site->has(m_prefix + name); }

    FilePtr open(const QString& name) const override {
        if (m_site->isListed && !has(name))
            fail("%1 does not exist.", pathOf(name));
        return m_site->file(m_prefix + name);
    }

    FolderPtr subfolder(const QString& name) const override {
        return std::make_shared<RemoteFolder>(m_site, (m_prefix + name).split('/', Qt::SkipEmptyParts).join('/'));
    }

    void throwIfUnreachable() const override { m_site->client->throwIfFailed(); }

private:
    QStringList descendants() const {
        QStringList names;
        for (auto name = m_site->names.lower_bound(m_prefix); name != m_site->names.end() && name->startsWith(m_prefix);
             ++name)
            names << name->mid(m_prefix.size());
        return names;
    }

    std::shared_ptr<Site> m_site;
    QString m_prefix;
};

Place onHub(const HubAddress& address) {
    if (isHubOffline())
        fail("Cannot open %1, as HF_HUB_OFFLINE is set.", address.root());
    if (!hasWord("http https", hubEndpoint().scheme().toStdString()))
        fail("HF_ENDPOINT must be an http or https address.");
    const auto site = std::make_shared<Site>();
    site->client = std::make_shared<Client>(address.repository);
    site->root = address.root();
    site->isListed = true;
    HubListing listing = listRepository(*site->client, address);
    site->base = address.filesUrl(listing.commit);
    site->names = std::move(listing.files);

    if (site->names.contains(address.entry))
        return {std::make_shared<RemoteFolder>(site, address.entry.section('/', 0, -2)), fileNameOf(address.entry)};
    const auto folder = std::make_shared<RemoteFolder>(site, address.entry);
    if (!address.entry.isEmpty() && folder->files().isEmpty() && folder->folders().isEmpty())
        fail("%1 has no file or folder named %2.", site->root, address.entry);
    return {folder, {}};
}

} // namespace

Place locate(const QString& address, const std::function<QStringList(const QString& file)>& likelyNames) {
    const QString text = address.trimmed();
    if (const auto hub = HubAddress::parse(text))
        return onHub(*hub);
    const QUrl url = QUrl(text).adjusted(QUrl::RemoveFragment);
    if (!hasWord("http https", url.scheme().toStdString()) || url.host().isEmpty())
        fail("%1 is no address that Weightsmith can open. It takes http://, https:// and hf://.", withoutSecrets(text));

    const auto site = std::make_shared<Site>();
    const QString file = url.fileName().replace('/', '_');
    site->client = std::make_shared<Client>();
    site->base =
        url.path().isEmpty() ? url.resolved(QUrl("/")) : url.adjusted(QUrl::RemoveFilename | QUrl::RemoveQuery);
    site->root = withoutSecrets(site->base.toString()).chopped(1);
    for (const QString& name : likelyNames(file))
        site->names.insert(name);
    if (!file.isEmpty()) {
        site->names.insert(file);
        site->given[file] = url;
    }
    return {std::make_shared<RemoteFolder>(site, QString()), file};
}

QString withoutSecrets(const QString& address) {
    if (!isAddress(address) || address.startsWith("hf://"))
        return address;
    const QUrl url(address.trimmed());
    return url.isValid() ? url.toString(QUrl::RemoveUserInfo | QUrl::RemoveQuery | QUrl::RemoveFragment)
                         : address.section("://", 0, 0) + "://…";
}

} // namespace ws::net
