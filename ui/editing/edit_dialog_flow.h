#pragma once

#include "ui/editing/edit_dialog.h"
#include "ui/export/export_flow.h"

namespace ws {

/// From a dialog that plans an edit of `document`, to a pending change and perhaps an export.
QCoro::Task<> runEditDialog(EditDialog* dialog, QPointer<Document> document, ExportFlow* exports, QString path = {});

} // namespace ws
