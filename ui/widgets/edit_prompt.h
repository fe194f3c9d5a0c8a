#pragma once

#include "core/edit/edit.h"
#include "ui/document/document.h"

#include <QPointer>
#include <QWidget>

namespace ws {

/// Makes `change` a pending change of the document, once its questions have a yes. An error is shown. True if the
/// document is now as was asked. `change` runs in the background, perhaps twice, so it captures values.
QCoro::Task<bool> applyEdit(QPointer<QWidget> parent, QPointer<Document> document, Change change);

/// Makes `result`, which a dialog planned from `before`, a pending change. False, with an error shown, if the document
/// has changed since.
QCoro::Task<bool> commitPlanned(QPointer<QWidget> parent, QPointer<Document> document, SnapshotPtr before,
                                ModelPtr result, QString summary, QString suggestedName);

} // namespace ws
