#pragma once

#include "ui/document/document.h"

#include <QPushButton>
#include <QUndoView>

namespace ws {

/// The status bar's count of pending changes. It opens their list, in which a click goes back or forth to a step.
class PendingChanges : public QPushButton {
    Q_OBJECT

public:
    PendingChanges();

    /// Follows a change of the document, or turns to another one.
    void setDocument(Document* document);
    void showList();

private:
    QFrame* m_popup = new QFrame(this, Qt::Popup);
    QUndoView* m_steps = new QUndoView;
};

} // namespace ws
