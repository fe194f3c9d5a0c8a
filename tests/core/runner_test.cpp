#include "core/runner/run_llama.h"
#include "tests/support/checks.h"

using namespace ws;
using namespace ws::test;

namespace {

QString standIn(const Sandbox& box, const QString& name, const std::string& script = "echo \"$1\" \"$2\"") {
    QString path = box.write(name, "#!/bin/sh\n" + script + '\n');
    QFile::setPermissions(path, QFile::ReadOwner | QFile::ExeOwner);
    return path;
}

} // namespace

class RunnerTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void theProgramThatCompletesIsPreferred() {
        const Sandbox box;
        VERIFY_SAYS(errorOf([&] { findLlama(box.path()); }), "llama-completion");
        const QString cli = standIn(box, "llama-cli");
        QCOMPARE(fileNameOf(findLlama(box.path())), "llama-cli");
        for (const char* better : {"llama", "llama-completion"}) {
            standIn(box, better);
            QCOMPARE(fileNameOf(findLlama(box.path())), better);
            QCOMPARE(fileNameOf(findLlama(cli)), better);
        }
    }

    void onlyTheUnifiedProgramGetsACommand() {
        const Sandbox box;
        standIn(box, "bin/llama");
        QCOMPARE(runLlama(findLlama(box.path()), "m.gguf", {}, {}), "completion -m\n");
        QCOMPARE(runLlama(standIn(box, "llama-completion"), "m.gguf", {}, {}), "-m m.gguf\n");
    }

    void aProgramThatOnlyChatsIsNamedAsSuch_data() {
        addRows<std::string>({{"its console starts", "printf '\\nLoading model... '; sleep 60"},
                              {"it objects", "echo '--no-conversation is not supported by llama-cli'; sleep 60"},
                              {"it lacks -no-cnv", "echo 'error: invalid argument: -no-cnv' >&2; exit 1"},
                              {"it lacks -cnv", "echo 'error: invalid argument: -cnv' >&2; exit 1"}});
    }

    void aProgramThatOnlyChatsIsNamedAsSuch() {
        QFETCH(const std::string, row);
        const Sandbox box;
        VERIFY_SAYS(errorOf([&] { runLlama(standIn(box, "llama-cli", row), "m.gguf", {}, {}); }), "can only chat");
    }

    void aStopEndsTheProgram() {
        const Sandbox box;
        std::stop_source stopper;
        const QString program = standIn(box, "llama-completion", "echo started; sleep 600");
        const auto outcome = attempt([&] {
            return runLlama(program, "m.gguf", {}, {stopper.get_token()},
                            [&](const QByteArray&) { stopper.request_stop(); });
        });
        QVERIFY(!outcome && outcome.error().kind() == Error::Kind::Cancelled);
    }
};

WEIGHTSMITH_TEST(RunnerTest)
#include "runner_test.moc"
