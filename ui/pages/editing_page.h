#pragma once

#include "ui/pages/page.h"

#include <QAction>
#include <QApplication>
#include <QPointer>

namespace ws {

/// A page that changes the document that it shows.
class EditingPage : public Page {
public:
    void setDocument(Document* document) {
        if (std::exchange(m_document, document) != document)
            startOver();
        setSnapshot(document ? document->snapshot() : nullptr);
    }

    virtual void focusFilter() = 0;

protected:
    Document* document() const { return m_document; }

    /// Forgets the rows of the last document, so that no command takes them for this one's.
    virtual void startOver() = 0;

    /// A command in the context menu of `view`, whose keys work while that has the focus.
    QAction* addCommand(QWidget& view, const char* name, const QString& text, const QList<QKeySequence>& keys,
                        const std::function<void()>& run) {
        auto* action = new QAction(text, &view);
        action->setObjectName(name);
        action->setShortcuts(keys);
        action->setShortcutContext(Qt::WidgetShortcut);
        connect(action, &QAction::triggered, this, [this, run] {
            // Some window managers give the keyboard to a window that a dialog blocks.
            if (m_document && !QApplication::activeModalWidget())
                run();
        });
        view.addAction(action);
        return action;
    }

private:
    QPointer<Document> m_document;
};

} // namespace ws
