#pragma once

#include "ui/document/workspace.h"
#include "ui/export/export_flow.h"

#include <QPointer>

namespace ws {

struct CastRequest {
    QPointer<Document> target;
    ModelPtr voice;                   ///< an open document's model
    QString voicePath;                ///< or else a file to read
    std::vector<std::string> tensors; ///< rows of the voice; none for the usual choice
    std::string aim;                  ///< the target's tensor that the voice was dropped on
};

/// From a drop or a menu item, through the cast dialog, to a pending change and perhaps an export.
QCoro::Task<> runCastFlow(QPointer<QWidget> window, Workspace* workspace, ExportFlow* exports, CastRequest request);

} // namespace ws
