#pragma once

#include "ui/document/workspace.h"

#include <QMenu>

namespace ws {

/// Fills a menu with the mmproj files that a side of the current document can be paired with.
void fillProjectorMenu(QMenu& menu, QWidget& window, Workspace& workspace, Document::Side side);

/// Adds such a menu for each side that takes an mmproj file.
void addProjectorMenus(QMenu& menu, QWidget& window, Workspace& workspace);

/// "Pair with an mmproj"
QString projectorMenuTitle(Document::Side side);

} // namespace ws
