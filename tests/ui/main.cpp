#include "tests/support/runner.h"
#include "ui/style/theme.h"

#include <QApplication>

int main(int argc, char** argv) {
    // Set WEIGHTSMITH_SHOW_TESTS to watch them on the real display.
    if (!qEnvironmentVariableIsSet("WEIGHTSMITH_SHOW_TESTS"))
        qputenv("QT_QPA_PLATFORM", "offscreen");
    ws::test::isolateUserFolders();
    QApplication::setAttribute(Qt::AA_DontUseNativeDialogs);
    const QApplication application(argc, argv);
    QApplication::setQuitOnLastWindowClosed(false);
    ws::applyTheme(ws::ThemeChoice::Light);
    return ws::test::runTests(argc, argv);
}
