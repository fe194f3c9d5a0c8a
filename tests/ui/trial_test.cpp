#include "core/export/operation_log.h"
#include "tests/driver/window_driver.h"
#include "tests/support/checks.h"
#include "tests/ui/tiny_model.h"
#include "ui/document/settings.h"

#include <csignal>

using namespace ws;
using namespace ws::test;

namespace {

/// A window with a model open, and a shell script for its llama.cpp. The script's $2 is the model.
struct Trial {
    explicit Trial(const std::string& script) {
        const QString program = box.write("llama-completion", "#!/bin/sh\ncd \"${0%/*}\"\n" + script);
        QFile::setPermissions(program, QFile::ReadOwner | QFile::ExeOwner);
        settings::setLlamaProgram(program);
        driver.open(tinyModel(box));
    }

    bool exportAs(const QString& name) {
        if (!driver.trigger("export") || !driver.saveAs(box.path(name)))
            return false;
        return (name != "model.gguf" || !driver.answer(QMessageBox::Yes).isEmpty()) && driver.awaitExport();
    }

    QString text(const QString& name) { return driver.await<QPlainTextEdit>(name)->toPlainText(); }

    bool awaitText(const QString& name, const QString& wanted) {
        return waitUntil([&] { return text(name) == wanted; });
    }

    bool awaitEnd() {
        return waitUntil([&] { return driver.await<QPushButton>("runTrial")->isEnabled(); });
    }

    Sandbox box;
    WindowDriver driver;
};

bool isAlive(const QString& pid) {
    // An orphan that was killed stays in the table until the system collects it.
    QFile status("/proc/" + pid + "/stat");
    const bool isZombie = status.open(QIODevice::ReadOnly) && status.readAll().contains(") Z");
    return !isZombie && ::kill(pid.toInt(), 0) == 0;
}

} // namespace

class TrialTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void bothGetTheSameRequestAndTheTextsStream() {
        Trial trial(R"sh(cat; printf '%s\n' "$@" > "$2.arguments"
            printf ' <b>one</b> caf\303'; until [ -e go ]; do sleep 0.01; done
            printf '\251 %s [end of text]\n\n' "${2##*/}")sh");
        QVERIFY(trial.exportAs("out.gguf") && trial.driver.click("tryIt"));
        QVERIFY(trial.awaitText("originalText", "<b>one</b> caf"));
        trial.box.write("go", "");
        QVERIFY(trial.awaitEnd());
        QCOMPARE(trial.text("originalText"), "<b>one</b> café model.gguf");
        QCOMPARE(trial.text("resultText"), "<b>one</b> café out.gguf");
        VERIFY_SAYS(trial.driver.await<ElidedLabel>("verdict")->text(), "after 2 words");
        VERIFY_SAYS(trial.driver.await<QPlainTextEdit>("resultText")->extraSelections().back().cursor.selectedText(),
                    "out");

        const QString prompt = R"(--help \n $(touch x) "é")";
        trial.driver.await<TextEditor>()->setPlainText(prompt);
        QVERIFY(trial.driver.click("runTrial") && trial.awaitEnd());
        const auto argumentsFor = [&](const QString& model) {
            return QString::fromStdString(trial.box.read(model + ".arguments")).remove(model);
        };
        QCOMPARE(argumentsFor("out.gguf"), argumentsFor("model.gguf"));
        VERIFY_SAYS(argumentsFor("out.gguf"), "\n-p\n" + prompt + "\n--no-escape\n", "\n--seed\n1\n", "\n-c\n",
                    "-no-cnv");
    }

    void noProcessIsLeft_data() {
        addRows<QString>({{"stop", "stop"}, {"close the dialog", "dialog"}, {"close the window", "window"}});
    }

    void noProcessIsLeft() {
        QFETCH(const QString, row);
        Trial trial("trap '' TERM INT; touch \"$2.ran\"; sleep 60 & echo $$ $!; wait");
        QVERIFY(trial.exportAs("out.gguf") && trial.driver.trigger("tryExport"));
        QVERIFY(waitUntil([&] { return !trial.text("originalText").isEmpty(); }));
        const QStringList pids = trial.text("originalText").split(' ');
        QVERIFY(pids.size() == 2 && std::ranges::all_of(pids, isAlive));

        if (row == "stop")
            QVERIFY(trial.driver.click("stopTrial") && trial.awaitEnd());
        else if (row == "dialog")
            trial.driver.await<TrialDialog>()->close();
        else
            trial.driver.window.close();
        QVERIFY(waitUntil([&] { return std::ranges::none_of(pids, isAlive); }));
        QTest::qWait(50);
        QVERIFY(!trial.box.entries().contains("out.gguf.ran"));
    }

    void aReplacedOriginalIsNotRunAndAFailureIsQuoted() {
        Trial trial("echo run >> runs; seq 100 >&2; echo 'unknown architecture' >&2; exit 3");
        QVERIFY(trial.exportAs("model.gguf") && trial.driver.click("tryIt") && trial.awaitEnd());
        VERIFY_SAYS(trial.driver.await<QLabel>("originalRemark")->text(), "replaced the original");
        VERIFY_SAYS(trial.text("resultFailure"), "code 3", "100\nunknown architecture");
        QCOMPARE(trial.box.read("runs"), "run\n");
    }

    void aMissingLlamaCanBeChosen() {
        Trial trial("echo same");
        settings::setLlamaProgram(trial.box.path("gone"));
        QVERIFY(trial.exportAs("out.gguf") && trial.driver.click("tryIt") && trial.awaitEnd());
        QVERIFY(trial.driver.await<TrialDialog>()->findChild<Banner*>()->isVisible());
        QVERIFY(trial.driver.click("chooseLlama"));
        trial.driver.await<QLineEdit>("llamaPath")->setText(trial.box.path());
        QVERIFY(trial.driver.click("saveLlama") && trial.awaitText("resultText", "same") && trial.awaitEnd());
        VERIFY_SAYS(trial.driver.await<ElidedLabel>("verdict")->text(), "the same");

        // Another program puts a file in the original's place, and llama.cpp no longer starts.
        QVERIFY(QFile::remove(trial.box.path("model.gguf")) && QFile::remove(trial.box.path("llama-completion")));
        tinyModel(trial.box);
        QFile::setPermissions(trial.box.write("llama-completion", "#!/no/such/shell\n"),
                              QFile::ReadOwner | QFile::ExeOwner);
        QVERIFY(trial.driver.click("runTrial") && trial.awaitEnd());
        VERIFY_SAYS(trial.driver.await<QLabel>("originalRemark")->text(), "no longer the original");
        VERIFY_SAYS(trial.text("resultFailure"), "Cannot start");
    }

    void theHistoryFollowsExportsAndOpensResults() {
        QFile::remove(operationLogPath());
        Trial trial("");
        WindowDriver& driver = trial.driver;
        QVERIFY(driver.trigger("history"));
        const QAbstractItemModel* rows = driver.await<QTreeView>("historyTable")->model();
        QVERIFY(trial.exportAs("first.gguf") && waitUntil([&] { return rows->rowCount() == 1; }));
        driver.window.workspace().close(driver.current());
        QVERIFY(trial.exportAs("second.gguf") && waitUntil([&] { return rows->rowCount() == 2; }));
        QCOMPARE(rows->index(0, 3).data(), "second.gguf");

        QVERIFY(QFile::remove(trial.box.path("second.gguf")));
        driver.await<QLineEdit>("historyFilter")->setText("second.gguf");
        QVERIFY(waitUntil([&] { return !driver.await<QPushButton>("openLogged")->isEnabled(); }));
        driver.await<QLineEdit>("historyFilter")->setText("done FIRST.gguf");
        QVERIFY(driver.click("openLogged"));
        QVERIFY(waitUntil([&] { return driver.current()->model().path == trial.box.path("first.gguf"); }));
    }
};

WEIGHTSMITH_TEST(TrialTest)
#include "trial_test.moc"
