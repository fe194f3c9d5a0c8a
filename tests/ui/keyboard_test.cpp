#include "tests/driver/window_driver.h"
#include "tests/support/checks.h"
#include "tests/ui/tiny_model.h"

#include <QAccessible>
#include <QMenuBar>
#include <QToolBar>

using namespace ws;
using namespace ws::test;

namespace {

QString describeControl(const QWidget& control) {
    const auto* button = qobject_cast<const QAbstractButton*>(&control);
    return QStringList{control.metaObject()->className(), control.objectName(), button ? button->text() : ""}.join(' ');
}

/// Where Tab stops in a window, until it comes round.
QList<QWidget*> tabStopsOf(QWidget& window) {
    QList<QWidget*> stops;
    while (true) {
        QTest::keyClick(window.focusWidget() ? window.focusWidget() : &window, Qt::Key_Tab);
        if (!window.focusWidget() || stops.contains(window.focusWidget()))
            return stops;
        stops << window.focusWidget();
    }
}

bool needsTabStop(const QWidget& control) {
    const auto* button = qobject_cast<const QAbstractButton*>(&control);
    // The tool bar repeats the menus, the arrows move between radio buttons, and a field has its own inner buttons.
    const bool hasOtherWay = qobject_cast<QToolBar*>(control.parent()) || qobject_cast<QLineEdit*>(control.parent()) ||
                             qobject_cast<QAbstractSpinBox*>(control.parent()) || (button && button->autoExclusive());
    const bool isControl = button || control.inherits("QComboBox") || control.inherits("QLineEdit") ||
                           control.inherits("QTreeView") || control.inherits("QAbstractSpinBox");
    return isControl && !hasOtherWay && control.isVisible() && control.isEnabled();
}

QStringList repeatedMnemonics(const QStringList& texts) {
    QStringList faults;
    QSet<QKeySequence> seen;
    for (const QString& text : texts) {
        const QKeySequence key = QKeySequence::mnemonic(text);
        if (!key.isEmpty() && seen.contains(key))
            faults << "a second " + text;
        seen << key;
    }
    return faults;
}

/// What would keep someone without a mouse, or with a screen reader, from using a window.
QString keyboardFaultsOf(QWidget& window) {
    waitUntil([] { return jobPool().activeThreadCount() == 0; });
    QTest::qWait(20);
    QStringList faults;
    // Entering a table chooses a row, which enables buttons that the first round has passed.
    tabStopsOf(window);
    const QList<QWidget*> stops = tabStopsOf(window);
    for (QWidget* stop : stops) {
        if (QAccessible::queryAccessibleInterface(stop)->text(QAccessible::Name).isEmpty())
            faults << "no name: " + describeControl(*stop);
    }
    QStringList texts;
    for (QWidget* control : window.findChildren<QWidget*>()) {
        if (control->window() != &window || !control->isVisible())
            continue;
        if (needsTabStop(*control) && !stops.contains(control))
            faults << "no tab stop: " + describeControl(*control);
        const auto* label = qobject_cast<QLabel*>(control);
        if (label && label->buddy() && label->text().contains('&') && label->buddy()->focusPolicy() == Qt::NoFocus)
            faults << "a mnemonic that leads nowhere: " + label->text();
        if (control->inherits("QAbstractButton") || (label && label->buddy()))
            texts << control->property("text").toString();
    }
    return (faults + repeatedMnemonics(texts)).join('\n');
}

void press(WindowDriver& driver, const QKeySequence& keys) {
    QWidget* window = QApplication::activeModalWidget() ? QApplication::activeModalWidget() : &driver.window;
    window->activateWindow();
    waitUntil([window] { return QApplication::activeWindow() == window; });
    QTest::keySequence(window->windowHandle(), keys);
}

} // namespace

class KeyboardTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void everyPageCanBeWorked() {
        const Sandbox box;
        WindowDriver driver;
        QCOMPARE(keyboardFaultsOf(driver.window), "");
        Document* reference = driver.open(tinyModel(box, "reference.gguf"));
        driver.open(tinyModel(box))->reference().follow(*reference);
        for (int page = 0; page < driver.window.view().count(); ++page) {
            press(driver, QString("Ctrl+%1").arg(page + 1));
            QCOMPARE(driver.window.view().currentIndex(), page);
            QCOMPARE(keyboardFaultsOf(driver.window), "");
        }
        for (const char* tab : {"Values", "Map", "Error"}) {
            QVERIFY(driver.inspect("blk.0.ffn_up.weight", tab) && driver.awaitExact());
            QCOMPARE(keyboardFaultsOf(driver.window), "");
        }
    }

    void everyDialogCanBeWorked_data() {
        QTest::addColumn<QString>("command");
        for (const char* command : {"openAddress", "exportWithOptions", "rename", "renameByPattern", "editTemplate",
                                    "quantize", "split", "extract", "history", "addKey", "castFrom", "addTensors"})
            QTest::newRow(command) << QString(command);
    }

    void everyDialogCanBeWorked() {
        QFETCH(const QString, command);
        const Sandbox box;
        WindowDriver driver;
        QVERIFY(driver.open(tinyModel(box, "other.gguf")) && driver.open(tinyModel(box)));
        QVERIFY(driver.inspect("blk.0.ffn_up.weight", "Values"));
        QVERIFY(driver.pick(command, "other") || driver.trigger(command));
        const QPointer dialog = driver.await<QDialog>();
        QCOMPARE(keyboardFaultsOf(*dialog), "");
        QTest::keyClick(dialog, Qt::Key_Escape);
        QCoreApplication::processEvents(); // lets its flow end
        QVERIFY(!dialog || !dialog->isVisible());
    }

    void noTwoCommandsShareAKey() {
        const WindowDriver driver;
        QList<const QWidget*> menus{driver.window.menuBar()};
        for (const QAction* title : driver.window.menuBar()->actions())
            menus << title->menu();
        menus << &driver.window.sidebar() << &driver.window.libraryList()
              << &driver.window.view().tensorsPage().table();
        for (const QWidget* menu : std::as_const(menus)) {
            QStringList texts;
            for (const QAction* command : menu->actions())
                texts << command->text();
            QCOMPARE(repeatedMnemonics(texts).join('\n'), "");
        }
    }

    void aVoiceIsCastAndExportedWithoutTheMouse() {
        const Sandbox box;
        WindowDriver driver;
        press(driver, QKeySequence::Open);
        QVERIFY(driver.saveAs(tinyModel(box)) && waitUntil([&] { return driver.current() != nullptr; }));
        QVERIFY(waitUntil([&] { return driver.window.findChild<QAction*>("cast")->isEnabled(); }));
        press(driver, QString("Ctrl+K"));
        QVERIFY(driver.saveAs(box.gguf("norm.gguf", {filled("output_norm.weight", {32}, 3)})));
        QVERIFY(driver.await<QPushButton>("addAndExport"));
        press(driver, Qt::Key_Return);
        QVERIFY(driver.saveAs(box.path("out.gguf")) && driver.awaitExport());
        QCOMPARE(valuesOf(opened(box.path("out.gguf")), "output_norm.weight"), Floats(32, 3));
    }

    void aLongNoticeLeavesTheWindowOnASmallScreen() {
        const Sandbox box;
        WindowDriver driver;
        driver.window.resize(1280, 680);
        QVERIFY(driver.open(tinyModel(box)));
        driver.window.exports().notice()->present(Message::Kind::Success, "Exported.",
                                                  QStringList(20, QString("A long note. ").repeated(30)), "run it");
        QVERIFY(driver.inspect("blk.0.ffn_up.weight", "Values") && driver.awaitExact());
        QCOMPARE(driver.window.size(), QSize(1280, 680));
    }
};

WEIGHTSMITH_TEST(KeyboardTest)
#include "keyboard_test.moc"
