#pragma once

#include "ui/document/workspace.h"

#include <QMenu>

namespace ws {

/// Fills a menu with what the current document can be compared with. `chosen` runs when the user has picked one.
void fillReferenceMenu(QMenu& menu, QWidget& window, Workspace& workspace, const std::function<void()>& chosen = [] {});

} // namespace ws
