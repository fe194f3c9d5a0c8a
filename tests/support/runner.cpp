#include "tests/support/runner.h"

#include <QFileInfo>
#include <QTemporaryDir>
#include <QTest>

#include <map>

namespace ws::test {
namespace {

std::map<QString, Factory>& factories() {
    static std::map<QString, Factory> byName;
    return byName;
}

} // namespace

bool registerTest(const char* sourceFile, Factory factory) noexcept {
    return factories().emplace(QFileInfo(sourceFile).baseName(), factory).second;
}

void isolateUserFolders() {
    static const QTemporaryDir home;
    qputenv("XDG_DATA_HOME", home.filePath("data").toUtf8());
    qputenv("XDG_CONFIG_HOME", home.filePath("config").toUtf8());
    qputenv("XDG_CACHE_HOME", home.filePath("cache").toUtf8());
    // The welcome page would otherwise list the developer's own models.
    for (const char* store : {"HF_HUB_CACHE", "LLAMA_CACHE", "LMSTUDIO_HOME", "OLLAMA_MODELS"})
        qputenv(store, home.filePath(store).toUtf8());
}

int runTests(int argc, char** argv) {
    QStringList arguments(argv, argv + argc);
    const QString wanted = arguments.size() > 1 ? arguments.takeAt(1) : QString();
    if (!wanted.isEmpty() && !factories().contains(wanted)) {
        qCritical("There is no test file named %s.", qPrintable(wanted));
        return 1;
    }
    int failures = 0;
    for (const auto& [name, factory] : factories()) {
        if (wanted.isEmpty() || name == wanted)
            failures += QTest::qExec(factory().get(), arguments);
    }
    return failures > 0 ? 1 : 0;
}

} // namespace ws::test
