// Takes the pictures of the manual: screenshots FOLDER WIDTH HEIGHT light|dark. run.py fills ~/models first.

#include "tests/screenshots/studio.h"

#include <iostream>

using namespace ws;

int main(int argc, char** argv) {
    QApplication::setAttribute(Qt::AA_DontUseNativeDialogs);
    const QApplication application(argc, argv);
    QApplication::setQuitOnLastWindowClosed(false);
    QApplication::setCursorFlashTime(0);
    const QStringList arguments = QApplication::arguments();
    const auto outcome = attempt([&] {
        if (arguments.size() != 5)
            fail("Usage: screenshots FOLDER WIDTH HEIGHT light|dark");
        applyTheme(arguments[4] == "dark" ? ThemeChoice::Dark : ThemeChoice::Light);
        for (const auto scene : test::scenes()) {
            test::Studio studio(arguments[1], {arguments[2].toInt(), arguments[3].toInt()});
            scene(studio);
        }
    });
    if (!outcome)
        std::cerr << outcome.error().what() << '\n';
    return outcome ? 0 : 1;
}
