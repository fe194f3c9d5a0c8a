#include "ui/dialogs/tool_window.h"

#include "ui/document/settings.h"
#include "ui/widgets/controls.h"

#include <QEvent>

namespace ws {

ToolWindow::ToolWindow(QWidget& window, const QString& name, QSize characters) : QDialog(&window) {
    setObjectName(name);
    setAttribute(Qt::WA_DeleteOnClose);
    window.installEventFilter(this);
    const QSize usual(characters.width() * fontMetrics().horizontalAdvance('0'),
                      characters.height() * fontMetrics().height());
    if (!restoreGeometry(settings::layout(name)))
        resize(usual.boundedTo(roomForDialog(*this)));
}

void ToolWindow::present() {
    show();
    raise();
    activateWindow();
}

void ToolWindow::done(int result) {
    settings::setLayout(objectName(), saveGeometry());
    QDialog::done(result);
}

bool ToolWindow::eventFilter(QObject* watched, QEvent* event) {
    // Not the Close event, which the window may still refuse. Minimising hides it spontaneously.
    if (watched == parent() && event->type() == QEvent::Hide && !event->spontaneous())
        reject();
    return QDialog::eventFilter(watched, event);
}

} // namespace ws
