#include "tests/cli/program.h"

#include <fcntl.h>
#include <pty.h>
#include <unistd.h>

using namespace ws;
using namespace ws::test;

namespace {

void pipeWithoutReader() {
    std::array<int, 2> ends{};
    if (::pipe(ends.data()) == 0) {
        ::close(ends[0]);
        ::dup2(ends[1], STDOUT_FILENO);
    }
    std::signal(SIGPIPE, SIG_DFL);
}

} // namespace

/// The exit code says what happened on the disk.
class ExitCodeTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void lostOutputDoesNotHideAWrite_data() {
        addRows<std::function<void()>>({{"closed", [] { ::close(STDOUT_FILENO); }},
                                        {"full", [] { ::dup2(::open("/dev/full", O_WRONLY), STDOUT_FILENO); }},
                                        {"no reader", pipeWithoutReader}});
    }

    void lostOutputDoesNotHideAWrite() {
        QFETCH(std::function<void()>, row);
        const Sandbox box;
        box.gguf("m.gguf", {ramp("output.weight", {2, 32})});
        const QStringList home{"XDG_DATA_HOME=" + box.path("data")};
        for (const QString command :
             {"export m.gguf -o out.gguf", "extract m.gguf --library a --json", "voices rename a b", "voices remove b",
              "audit m.gguf --report r.md", "quantize m.gguf Q8_0 --dry-run --json --save-recipe r.json"}) {
            const Tree before = box.tree();
            const auto ending = Program(box, QProcess::splitCommand(command), home, row).wait();
            QVERIFY2(ending.code == 0 || (ending.code == 1 && command[0] == 'a'), qPrintable(command + ending.err));
            VERIFY_SAYS(ending.err, "are written, but standard output");
            QVERIFY(box.tree() != before);
        }
        QCOMPARE(box.read("out.gguf"), box.read("m.gguf"));
        QVERIFY(Program(box, {"info", "m.gguf"}, {}, row).wait().code != 0);
    }

    void aRecipeIsSavedOnlyWithItsModel() {
        const Sandbox box;
        box.gguf("m.gguf", {ramp("output.weight", {2, 32})});
        QCOMPARE(run(box, "quantize m.gguf Q8_0 -o m.gguf --save-recipe r.json").code, 3);
        QCOMPARE(run(box, "quantize m.gguf Q8_0 -o absent/m.gguf --save-recipe r.json --yes").code, 2);
        QCOMPARE(run(box, "quantize m.gguf Q8_0 -o q.gguf --save-recipe absent/r.json --yes").code, 2);
        QCOMPARE(run(box, "quantize m.gguf Q8_0 -o q.gguf --save-recipe q.gguf --yes").code, 2);
        QCOMPARE(box.entries(), QStringList{"m.gguf"});
    }

    void aFailureBetweenTwoOutputsHasItsOwnCode() {
        const Sandbox box;
        box.gguf("m.gguf", {ramp("a", {2})});
        std::set<int> codes;
        for (int call = 1; call < 12; ++call) {
            const QStringList reports{QString("%1-a.md").arg(call), QString("%1-b.md").arg(call)};
            const auto ending =
                Program(box, {"audit", "m.gguf", "--json", "--report", reports[0], "--report", reports[1]},
                        faultSettings({"FAULT=error", QString("FAULT_AT=%1").arg(call)}))
                    .wait();
            const auto written =
                std::ranges::count_if(reports, [&](const QString& name) { return QFile::exists(box.path(name)); });
            QCOMPARE(ending.code == 2, written == 0);
            QCOMPARE(ending.code == 4, written == 1);
            if (ending.code == 4)
                VERIFY_SAYS(ending.json()["changed"][0].toString(), reports[0]);
            codes.insert(ending.code);
        }
        QVERIFY(codes.contains(2) && codes.contains(4));
    }

    void aDeletedWorkingFolderIsNotTakenForTheRoot() {
        const Sandbox box;
        const QString model = box.gguf("m.gguf", {ramp("a", {2})});
        QVERIFY(QDir(box.path()).mkdir("gone"));
        const auto ending = Program(box, {"edit", model, "-o", "out.gguf", "--dry-run"}, {}, [] {
                                if (::chdir("gone") == 0)
                                    ::rmdir("../gone");
                            }).wait();
        QCOMPARE(ending.code, 2);
        VERIFY_SAYS(ending.err, "current folder, which has been deleted");
    }

    void asksOnATerminal() {
        const Sandbox box;
        box.gguf("m.gguf", {ramp("a", {2})});
        box.write("out.gguf", "precious");
        for (const std::string_view answer : {"\n", "n\n", "Y\n"}) {
            int keyboard = -1;
            int terminal = -1;
            QCOMPARE(::openpty(&keyboard, &terminal, nullptr, nullptr, nullptr), 0);
            QCOMPARE(::write(keyboard, answer.data(), answer.size()), std::ssize(answer));
            const auto useTerminal = [terminal] {
                ::dup2(terminal, STDIN_FILENO);
                ::dup2(terminal, STDERR_FILENO);
            };
            const int code = Program(box, {"export", "m.gguf", "-o", "out.gguf"}, {}, useTerminal).wait().code;
            ::close(terminal);
            ::close(keyboard);
            QCOMPARE(code, answer == "Y\n" ? 0 : 2);
            QCOMPARE(box.read("out.gguf"), code == 0 ? box.read("m.gguf") : "precious");
        }
    }
};

WEIGHTSMITH_TEST(ExitCodeTest)
#include "exit_code_test.moc"
