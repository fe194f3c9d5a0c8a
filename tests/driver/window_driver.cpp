#include "tests/driver/window_driver.h"

#include <QFileDialog>
#include <QTest>

namespace ws::test {
namespace {

constexpr Qt::DropActions offeredActions = Qt::CopyAction | Qt::MoveAction;

} // namespace

// QTest::qWaitFor sleeps between its looks, which would count as stalls of the window.
bool waitUntil(const std::function<bool()>& isDone) {
    const QDeadlineTimer deadline(60'000);
    QEventLoop loop;
    QTimer look;
    bool hasHappened = isDone();
    QObject::connect(&look, &QTimer::timeout, &loop, [&] {
        hasHappened = hasHappened || isDone();
        if (hasHappened || deadline.hasExpired())
            loop.quit();
    });
    look.start(2);
    if (!hasHappened)
        loop.exec();
    return hasHappened;
}

void require(bool hasWorked, const char* step) {
    if (!hasWorked)
        fail("The window did not %1.", step);
}

WindowDriver::WindowDriver() {
    window.resize(1280, 800);
    window.show();
    waitUntil([this] { return window.windowHandle()->isExposed(); });
}

Document* WindowDriver::open(const QString& path) {
    window.workspace().open({path});
    return waitUntil([&] { return current() && current()->model().path == path; }) ? current() : nullptr;
}

QTreeView* WindowDriver::showTensors() {
    TensorsPage& page = window.view().tensorsPage();
    window.view().setCurrentWidget(&page);
    const auto* model = static_cast<const TensorListModel*>(page.table().model());
    return waitUntil([&] { return model->listing().snapshot == current()->snapshot(); }) ? &page.table() : nullptr;
}

bool WindowDriver::hover(const QMimeData& data, QPoint point) {
    QDragEnterEvent enter(point, offeredActions, &data, Qt::LeftButton, Qt::NoModifier);
    QCoreApplication::sendEvent(window.windowHandle(), &enter);
    QDragMoveEvent move(point, offeredActions, &data, Qt::LeftButton, Qt::NoModifier);
    QCoreApplication::sendEvent(window.windowHandle(), &move);
    return move.isAccepted();
}

bool WindowDriver::drop(const QMimeData& data, QPoint point) {
    if (!hover(data, point))
        return false;
    QDropEvent drop(point, offeredActions, &data, Qt::LeftButton, Qt::NoModifier);
    QCoreApplication::sendEvent(window.windowHandle(), &drop);
    return drop.isAccepted() && drop.dropAction() == Qt::CopyAction;
}

bool WindowDriver::dropFiles(const QStringList& paths, QPoint point) {
    QList<QUrl> urls;
    for (const QString& path : paths)
        urls << QUrl::fromLocalFile(path);
    QMimeData data;
    data.setUrls(urls);
    return drop(data, point);
}

QPoint WindowDriver::pagesCentre() const {
    return window.view().mapTo(&window, window.view().rect().center());
}

QPoint WindowDriver::centreOfOpenZone() const {
    return window.view().mapTo(&window, QPoint(window.view().width() * 85 / 100, window.view().height() * 75 / 100));
}

QPoint WindowDriver::centreOf(const Document& entry) const {
    return window.sidebar().viewport()->mapTo(&window, window.sidebar().rectOf(entry).center());
}

QPoint WindowDriver::centreOfRow(int row) {
    const QTreeView* table = showTensors();
    return table->viewport()->mapTo(&window, table->visualRect(table->model()->index(row, 0)).center());
}

bool WindowDriver::click(const QString& buttonName) {
    auto* button = await<QAbstractButton>(buttonName);
    if (!button || !waitUntil([&] { return button->isEnabled(); }))
        return false;
    // The box of a check box or a radio button is at its left.
    QTest::mouseClick(button, Qt::LeftButton, {}, {8, button->height() / 2});
    return true;
}

bool WindowDriver::trigger(const QString& actionName) {
    auto* action = window.findChild<QAction*>(actionName);
    if (!action || !waitUntil([&] { return action->isEnabled(); }))
        return false;
    action->trigger();
    return true;
}

bool WindowDriver::pick(const QString& menuName, const QString& text) {
    const auto* action = window.findChild<QAction*>(menuName);
    const auto* button = action ? nullptr : await<QPushButton>(menuName);
    QMenu* menu = action ? action->menu() : button ? button->menu() : nullptr;
    if (!menu)
        return false;
    menu->popup({});
    const QList<QAction*> entries = menu->actions();
    const auto entry =
        std::ranges::find_if(entries, [&](const QAction* each) { return each->text().startsWith(text); });
    menu->close();
    if (entry == entries.end() || !(*entry)->isEnabled())
        return false;
    (*entry)->trigger();
    return true;
}

bool WindowDriver::inspect(const QString& tensor, const QString& tab) {
    QTreeView* table = showTensors();
    if (!table)
        return false;
    const QModelIndexList rows =
        table->model()->match(table->model()->index(0, 0), Qt::DisplayRole, tensor, 1, Qt::MatchExactly);
    auto* tabs = window.findChild<QTabWidget*>("inspectorTabs");
    table->selectionModel()->setCurrentIndex(rows.value(0),
                                             QItemSelectionModel::ClearAndSelect | QItemSelectionModel::Rows);
    for (int index = 0; index < tabs->count(); ++index) {
        if (tabs->tabText(index) == tab)
            tabs->setCurrentIndex(index);
    }
    return !rows.isEmpty() && tabs->tabText(tabs->currentIndex()) == tab;
}

bool WindowDriver::awaitExact() {
    const auto* line = await<RefinementLine>();
    return line && waitUntil([line] { return line->text().startsWith("Exact"); });
}

bool WindowDriver::saveAs(const QString& path) {
    auto* name = await<QLineEdit>("fileNameEdit");
    if (!name)
        return false;
    name->setText(path);
    QTest::keyClick(name, Qt::Key_Return);
    return true;
}

QString WindowDriver::answer(QMessageBox::StandardButton button) {
    auto* box = await<QMessageBox>();
    if (!box || !box->button(button))
        return {};
    QString text = box->text();
    QTest::mouseClick(box->button(button), Qt::LeftButton);
    return text;
}

bool WindowDriver::awaitExport() {
    return waitUntil([this] { return window.exports().notice()->isVisible() && !window.exports().isRunning(); });
}

} // namespace ws::test
