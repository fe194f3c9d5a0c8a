#pragma once

#include "ui/shell/main_window.h"

#include <QApplication>
#include <QMessageBox>
#include <QMimeData>

namespace ws::test {

/// Runs the event loop until `isDone`, or gives up after a generous deadline.
bool waitUntil(const std::function<bool()>& isDone);

/// For the programs that are no tests: throws unless a step has worked.
void require(bool hasWorked, const char* step);

/// Works the real window as a user would, for tests, benchmarks and pictures. A failure gives false or null.
class WindowDriver {
public:
    WindowDriver();

    MainWindow window;

    Document* open(const QString& path);
    Document* current() const { return window.workspace().current(); }

    /// Turns to the Tensors page and waits for its rows.
    QTreeView* showTensors();

    /// Selects a tensor on the Tensors page, and turns the inspector to the tab with that title.
    bool inspect(const QString& tensor, const QString& tab);

    /// Waits until the figures in view are no longer from a sample.
    bool awaitExact();

    /// Waits for a visible widget of the window or of one of its dialogs.
    template <typename Widget>
    Widget* await(const QString& name = {}) {
        Widget* found = nullptr;
        waitUntil([&] {
            const QList<Widget*> widgets = window.findChildren<Widget*>(name);
            const auto visible = std::ranges::find_if(widgets, &QWidget::isVisible);
            found = visible == widgets.end() ? nullptr : *visible;
            return found != nullptr;
        });
        return found;
    }

    /// Drags to `point` of the window and drops there. The events go to the window's handle, as the platform's do.
    bool drop(const QMimeData& data, QPoint point);
    bool dropFiles(const QStringList& paths, QPoint point);
    bool hover(const QMimeData& data, QPoint point);

    QPoint pagesCentre() const;
    QPoint centreOfOpenZone() const;
    QPoint centreOf(const Document& entry) const;
    QPoint centreOfRow(int row);

    bool click(const QString& buttonName);
    bool trigger(const QString& actionName);

    /// Opens the menu of a button or an action, and chooses the entry that starts with `text`.
    bool pick(const QString& menuName, const QString& text);

    /// Types a path into the save dialog and accepts it.
    bool saveAs(const QString& path);

    /// Presses a button of the message box, and returns the box's text.
    QString answer(QMessageBox::StandardButton button);

    /// Waits for the notice of a finished export.
    bool awaitExport();
};

} // namespace ws::test
