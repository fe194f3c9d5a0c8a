// The main of the programs that need no window. The linker takes it from the library only if they have none.

#include "tests/support/runner.h"

#include <QCoreApplication>

int main(int argc, char** argv) {
    ws::test::isolateUserFolders();
    const QCoreApplication application(argc, argv);
    return ws::test::runTests(argc, argv);
}
