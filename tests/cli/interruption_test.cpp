#include "tests/cli/program.h"
#include "tests/support/toy_llama.h"

#include <sys/resource.h>
#include <sys/stat.h>

using namespace ws;
using namespace ws::test;

namespace {

/// Whether the process has a file open, in `folder`, to which data has been written.
bool isWritingIn(qint64 pid, const QString& folder) {
    const QDir descriptors(QString("/proc/%1/fd").arg(pid));
    return std::ranges::any_of(descriptors.entryInfoList(QDir::Files | QDir::System), [&](const QFileInfo& entry) {
        struct stat status{};
        return entry.symLinkTarget().startsWith(folder + '/') && ::stat(qPrintable(entry.filePath()), &status) == 0 &&
               status.st_blocks > 64;
    });
}

} // namespace

class InterruptionTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aSignalWhileWritingLosesNothing_data() {
        addRows<int>({{"SIGKILL", SIGKILL}, {"SIGINT", SIGINT}, {"SIGTERM", SIGTERM}});
    }

    void aSignalWhileWritingLosesNothing() {
        QFETCH(int, row);
        const Sandbox box;
        // Thousands of steps of work, of which the signal leaves time for only the first few.
        constexpr qint64 values = 1 << 30;
        box.extend(box.gguf("vast.gguf", {{"zeros", {values / 32, 32}, "28"}}), values * 8);
        box.write("out/m.gguf", "precious");
        Program program(box, {"export", "vast.gguf", "-o", "out/m.gguf", "--type", "Q8_0", "--yes", "--threads", "1"});
        QVERIFY(program.process.waitForStarted());
        const auto pid = static_cast<pid_t>(program.process.processId());
        while (!isWritingIn(pid, QDir(box.path("out")).canonicalPath()))
            QVERIFY2(!program.process.waitForFinished(1), program.process.readAllStandardError());
        QCOMPARE(::kill(pid, row), 0);

        const auto ending = program.wait();
        QCOMPARE(ending.code, row == SIGKILL ? -1 : 2);
        QCOMPARE(box.read("out/m.gguf"), "precious");
        for (const QString& name : box.entries("out"))
            QVERIFY2(!refusalOf(box.path("out/" + name)).isEmpty(), qPrintable(name));
        if (row != SIGKILL) {
            VERIFY_SAYS(ending.err, "Cancelled");
            QCOMPARE(box.entries("out"), QStringList{"m.gguf"});
        }
    }

    void aFileSizeLimitIsAnError() {
        const Sandbox box;
        box.gguf("m.gguf", {ramp("a", {4096})});
        box.write("out.gguf", "precious");
        const auto ending = Program(box, {"export", "m.gguf", "-o", "out.gguf", "--yes"}, {}, [] {
                                const rlimit limit{4096, 4096};
                                ::setrlimit(RLIMIT_FSIZE, &limit);
                            }).wait();
        QCOMPARE(ending.code, 2);
        VERIFY_SAYS(ending.err, "Cannot write", "out.gguf");
        QCOMPARE(box.read("out.gguf"), "precious");
        QCOMPARE(box.entries(), QStringList({"m.gguf", "out.gguf"}));
    }

    void ctrlCKeepsTheProbesAndNothingElse() {
        const Sandbox box;
        const ToyLlama llama(box);
        llama.model();
        const QString command = "quantize model.gguf --fit 4bpw -o fit.gguf --llama llama --sensitivity probes.jsonl";
        llama.setFault("hang in run 7");
        Program program(box, QProcess::splitCommand(command));
        while (llama.runs() < 7 && !program.process.waitForFinished(10)) {
        }
        ::kill(static_cast<pid_t>(program.process.processId()), SIGINT);
        QCOMPARE(program.wait().code, 2);
        QVERIFY(!llama.hasLeftFiles() && !box.entries().contains("fit.gguf"));
        const std::string kept = box.read("probes.jsonl");
        QVERIFY(kept.contains("\"probe\""));
        QCOMPARE(run(box, command).code, 0);
        QVERIFY(box.read("probes.jsonl").starts_with(kept));
    }
};

WEIGHTSMITH_TEST(InterruptionTest)
#include "interruption_test.moc"
