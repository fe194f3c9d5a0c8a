#pragma once

#include "core/net/client.h"
#include "core/net/hub.h"

#include <set>

namespace ws::net {

struct HubListing {
    QString commit;
    std::set<QString> files;
};

/// Resolves the revision to a commit, and reads every page of that commit's files.
HubListing listRepository(Client& client, const HubAddress& address);

} // namespace ws::net
