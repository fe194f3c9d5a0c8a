#include "core/base/text.h"
#include "tests/support/checks.h"

using namespace ws;
using namespace ws::test;
using namespace std::string_view_literals;

class TextTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void escapesWhatATerminalWouldActOn() {
        QCOMPARE(displayText("a\x1B[31m\0\n"sv), "a\\x1B[31m\\x00\\n");
        QCOMPARE(displayText("caf\xC3\xA9 \xFF\xC0\x80"), "café \\xFF\\xC0\\x80");
        QCOMPARE(displayText("\xC2\x9B"), "\\u009B");
        QCOMPARE(displayLines("a\n\tb\r"), "a\n\tb\\r");
    }

    void fillsPlaceholdersOnce() { QCOMPARE(msg("%1 and %2", "%2", 12345), "%2 and 12,345"); }

    void formatsSizes() {
        QCOMPARE(formatBytes(999), "999 B");
        QCOMPARE(formatBytes(396 << 20), "396 MiB");
        QCOMPARE(formatParameters(1'235'814'400), "1.24 B");
    }

    void quotesForTheShell() {
        const QString word = "it's $(x) `y` é\x1B\n.gguf";
        QVERIFY(!shellQuote(word).contains('\x1B'));
        QCOMPARE(shellWordsOf(shellQuote(word)), QStringList{word});
    }
};

WEIGHTSMITH_TEST(TextTest)
#include "text_test.moc"
