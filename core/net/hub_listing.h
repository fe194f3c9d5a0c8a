#pragma once

#include "core/base/json.h"
#include "core/net/client.h"
#include "core/net/hub.h"

#include <set>

namespace ws::net {

struct HubListing {
    QString commit;
    std::set<QString> files;

    /// Takes the files from one page of a commit's tree.
    void addPage(Json page);
};

/// From `Link: <https://…>; rel="next"`, among any other links. Empty on the last page.
QUrl nextPageIn(const QByteArray& linkHeader, const QUrl& page);

/// Resolves the revision to a commit, and reads every page of that commit's files.
HubListing listRepository(Client& client, const HubAddress& address);

} // namespace ws::net
