#include "tests/driver/window_driver.h"
#include "tests/support/stores.h"
#include "tests/support/web_server.h"
#include "ui/document/settings.h"

using namespace ws;
using namespace ws::test;

namespace {

QString guidanceOf(WindowDriver& driver) {
    const FirstSteps& guide = driver.window.firstSteps();
    return waitUntil([&] { return guide.isVisible(); }) ? guide.findChild<QLabel*>()->text() : QString();
}

bool dismissDialog(WindowDriver& driver) {
    const QPointer dialog = driver.await<QDialog>();
    if (!dialog)
        return false;
    dialog->reject();
    return waitUntil([&] { return !dialog; });
}

} // namespace

class WelcomeTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void listsOpensAndExportsAModelOfOllamas() {
        const Sandbox box;
        const ToolStores tools(box);
        tools.addOllamaModel("registry.ollama.ai/library/seer/7b",
                             {{"model", tools.ggufOf(1)}, {"system", "Be brief."}});
        box.write("mine/other.gguf", tools.ggufOf(2));
        WindowDriver driver;
        auto* table = driver.await<DataTable>("localModels");
        const QAbstractItemModel& rows = *table->model();
        QVERIFY(waitUntil([&] { return rows.index(0, 1).data() == "GGUF F16"; }));
        QCOMPARE(rows.rowCount(), 1);

        QVERIFY(driver.pick("modelFolders", "&Add a folder") && driver.saveAs(box.path("mine")));
        QVERIFY(waitUntil([&] { return rows.index(1, 0).data() == "other.gguf"; }));
        QCOMPARE(settings::modelFolders(), QStringList{box.path("mine")});
        driver.await<QLineEdit>("filterLocalModels")->setText("ollama");
        QCOMPARE(rows.rowCount(), 1);
        table->setCurrentIndex(rows.index(0, 0));
        QVERIFY(driver.click("openLocalModel") && waitUntil([&] { return driver.current() != nullptr; }));
        QCOMPARE(settings::recentPaths().front(), "ollama:seer:7b");
        QVERIFY(driver.window.firstSteps().isHidden());

        QVERIFY(driver.trigger("export") && driver.saveAs(box.path("out.gguf")) && driver.awaitExport());
        QVERIFY(driver.click("saveModelfile") && driver.saveAs(box.path("out.Modelfile")));
        const auto* command = driver.window.exports().notice()->findChildren<QLineEdit*>().back();
        QVERIFY(waitUntil([&] { return command->isVisible(); }));
        QCOMPARE(shellWordsOf(command->text()),
                 QStringList({"ollama", "create", "out", "-f", box.path("out.Modelfile")}));
        VERIFY_SAYS(QString::fromStdString(box.read("out.Modelfile")), "FROM \"./out.gguf\"", "SYSTEM \"Be brief.\"");

        QVERIFY(driver.trigger("welcome") && waitUntil([&] { return table->isVisible(); }));
        driver.await<QLineEdit>("filterLocalModels")->clear();
        QVERIFY(driver.pick("modelFolders", "Stop listing") && waitUntil([&] { return rows.rowCount() == 1; }));
        QVERIFY(!driver.current() && driver.window.sidebar().isVisible());
    }

    void eachErrandShowsItsNextStep() {
        const Sandbox box;
        const ToolStores tools(box);
        box.write("home/.lmstudio/models/a/b/m.gguf", tools.ggufOf(1));
        WindowDriver driver;
        const auto start = [&](const char* errand) {
            const auto* table = driver.await<DataTable>("localModels");
            return waitUntil([&] { return table->model()->rowCount() == 1; }) && driver.pick(errand, "a/b/m.gguf");
        };
        QVERIFY(start("startQuantize"));
        VERIFY_SAYS(guidanceOf(driver), "Next: choose a type");
        QVERIFY(driver.click("nextStep") && dismissDialog(driver));
        QVERIFY(driver.trigger("welcome") && driver.window.firstSteps().isHidden() && start("startAudit"));
        VERIFY_SAYS(guidanceOf(driver), "made from");
        QVERIFY(driver.window.view().showsAudit());
        QVERIFY(driver.trigger("welcome") && start("startCompare"));
        VERIFY_SAYS(guidanceOf(driver), "to compare this one with");
        QVERIFY(driver.window.view().showsComparison());
        QVERIFY(driver.trigger("welcome") && start("startCast"));
        VERIFY_SAYS(guidanceOf(driver), "drop a voice", "LoRA");

        QVERIFY(driver.trigger("welcome") && start("startCompare") && driver.click("nextStep"));
        const QPointer references = driver.await<QMenu>();
        QAction* local = references->actions().back();
        QCOMPARE(local->text(), "a/b/m.gguf");
        local->trigger();
        references->close();
        QVERIFY(waitUntil([&] { return !references && driver.current()->comparison().chosen(); }));
    }

    void theSamplesSayWhatTheyAreAndWhatToDo() {
        WindowDriver driver;
        QVERIFY(driver.click("trySamples"));
        VERIFY_SAYS(guidanceOf(driver), "noise", "synthetic-noir");
        QVERIFY(driver.click("nextStep") && dismissDialog(driver));
        QVERIFY(driver.trigger("welcome") && driver.pick("startAudit", "A &sample"));
        VERIFY_SAYS(guidanceOf(driver), "damaged");
        QCOMPARE(driver.current()->title(), "synthetic-vision-int8-damaged");
        QCOMPARE(driver.current()->reference().side().onDisk->name, "synthetic-vision");
    }

    void aFinishedComparisonOutlastsAVisitToTheWelcomePage() {
        WindowDriver driver;
        QVERIFY(driver.pick("startCompare", "A &sample"));
        VERIFY_SAYS(guidanceOf(driver), "beside its source");
        Document* compared = driver.current();
        QVERIFY(waitUntil([&] { return compared->comparison().isComplete(); }));
        for (int page = 0; page < driver.window.view().count(); ++page) {
            driver.window.view().setCurrentIndex(page);
            QVERIFY(driver.trigger("welcome"));
            driver.window.sidebar().setFocus();
            QCoreApplication::processEvents();
            QVERIFY(!driver.current());
            driver.window.workspace().setCurrent(compared);
        }
        driver.window.view().showComparison();
        QVERIFY(driver.await<QTreeView>("pairs")->currentIndex().isValid());
    }

    void aRealModelIsFetchedOnAClickAndOnlyOnce() {
        const Sandbox box;
        WebServer hub;
        const HubSettings settings(hub);
        WindowDriver driver;
        QVERIFY(driver.await<QPushButton>("fetchRealModel") && hub.requests().empty());
        QVERIFY(driver.click("fetchRealModel"));
        QVERIFY(!driver.answer(QMessageBox::Ok).isEmpty() && !driver.current());

        box.folder("repo", R"({"model_type": "llama"})", {ramp("lm_head.weight", {2, 32})});
        box.write("repo/tokenizer_config.json", "{}");
        hub.putRepository("HuggingFaceTB/SmolLM2-135M-Instruct", box.path("repo"));
        QVERIFY(driver.click("fetchRealModel"));
        VERIFY_SAYS(guidanceOf(driver), "real model");
        QVERIFY(!driver.current()->model().isRemote());
        QCOMPARE(box.tree(driver.current()->model().path), box.tree("repo"));

        const size_t requests = hub.requests().size();
        QVERIFY(driver.trigger("close") && driver.click("fetchRealModel"));
        VERIFY_SAYS(guidanceOf(driver), "real model");
        QCOMPARE(hub.requests().size(), requests);
    }
};

WEIGHTSMITH_TEST(WelcomeTest)
#include "welcome_test.moc"
