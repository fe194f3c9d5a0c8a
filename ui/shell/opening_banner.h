#pragma once

#include "ui/document/workspace.h"
#include "ui/widgets/banner.h"

namespace ws {

/// Shows that an address is being opened, with how far that is and Cancel.
class OpeningBanner : public Banner {
    Q_OBJECT

public:
    explicit OpeningBanner(Workspace& workspace);

private:
    void follow();

    Workspace& m_workspace;
    QTimer m_timer;
};

} // namespace ws
