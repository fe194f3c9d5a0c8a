#include "core/net/hub_listing.h"

#include "core/base/limits.h"
#include "core/io/journal.h"
#include "core/net/remote_folder.h"

#include <QRegularExpression>
#include <QSet>

namespace ws::net {
namespace {

constexpr qsizetype mostPages = 1000; // the Hub puts a thousand entries on each

struct Page {
    JsonPtr json;
    QUrl next; ///< empty on the last one
};

[[noreturn]] void failNoHub() {
    fail("%1 does not answer as the Hub does. Check HF_ENDPOINT and your proxy.",
         withoutSecrets(hubEndpoint().toString()));
}

/// The client sends the token only to the Hub's own origin, whichever host a link names.
Page fetchPage(Client& client, const QUrl& url, const QString& label) {
    QByteArray body;
    Page page;
    client.get(
        url, [] { return Headers(); }, label,
        [&](Reply& reply, bool&) {
            body = reply.readAll(limits::jsonBytes);
            page.next = nextPageIn(reply.header("link"), reply.url());
            return true;
        });
    page.json = attempt([&] { return JsonDocument::parse(body.toStdString()); }).value_or(nullptr);
    if (!page.json)
        failNoHub();
    if (!page.next.isEmpty() && !isSafeToFollow(url, page.next))
        fail("The list of the files of %1 leads from %2 to %3, which is not safe to follow.", label, url.scheme(),
             page.next.scheme().toStdString());
    return page;
}

/// These names become paths in an exported folder.
void addFile(HubListing& listing, Json name) {
    if (const QString text = QString::fromUtf8(name.string()); isInnerName(text))
        listing.files.insert(text);
}

void addTree(HubListing& listing, Client& client, const QString& label, Page page) {
    for (QSet<QUrl> seen;; page = fetchPage(client, page.next, label)) {
        listing.addPage(page.json->root());
        if (page.next.isEmpty())
            return;
        if (seen.contains(page.next) || seen.size() + 1 == mostPages)
            fail("The list of the files of %1 goes round in a circle, or has more than %2 pages.", label, mostPages);
        seen << page.next;
    }
}

} // namespace

void HubListing::addPage(Json page) {
    if (!page.isArray())
        failNoHub();
    for (const Json entry : page.children()) {
        if (entry["type"].string() == "file")
            addFile(*this, entry["path"]);
    }
}

QUrl nextPageIn(const QByteArray& linkHeader, const QUrl& page) {
    static const QRegularExpression link(R"(<([^<>]*)>[^<]*?;\s*rel\s*=\s*(?:"(?:[^"]* )?next[ "]|next\b))",
                                         QRegularExpression::CaseInsensitiveOption);
    const auto match = link.match(QString::fromUtf8(linkHeader));
    return match.hasMatch() ? page.resolved(QUrl::fromEncoded(match.captured(1).toUtf8())) : QUrl();
}

HubListing listRepository(Client& client, const HubAddress& address) {
    const JsonPtr revision = fetchPage(client, address.revisionUrl(), address.root()).json;
    HubListing listing{.commit = QString::fromUtf8(revision->root()["sha"].string())};
    if (listing.commit.isEmpty())
        failNoHub();
    Page first;
    try {
        first = fetchPage(client, address.treeUrl(listing.commit), address.root());
    } catch (const Refusal& refusal) {
        // Some mirrors have only the revision's own list, which the Hub cuts short past a thousand files.
        constexpr size_t mostTrusted = 1000;
        const std::vector<Json> siblings = revision->root()["siblings"].children();
        const bool isUnserved = std::ranges::count(std::array{401, 403, 404, 405, 501}, refusal.status()) > 0;
        if (!isUnserved || siblings.empty() || siblings.size() >= mostTrusted)
            throw;
        for (const Json sibling : siblings)
            addFile(listing, sibling["rfilename"]);
        return listing;
    }
    addTree(listing, client, address.root(), std::move(first));
    return listing;
}

} // namespace ws::net
