#include "tests/driver/window_driver.h"
#include "tests/support/toy_llama.h"
#include "ui/document/settings.h"
#include "ui/quantize/quantize_dialog.h"

using namespace ws;
using namespace ws::test;

namespace {

/// A window with the toy model open.
struct ToyWindow {
    ToyWindow() {
        settings::setLlamaProgram(llama.folder());
        driver.open(llama.model());
    }

    bool awaitEnabled(const QString& button) {
        return waitUntil([&] { return driver.await<QPushButton>(button)->isEnabled(); });
    }

    bool awaitLabel(const QString& label, const QString& piece) {
        return waitUntil([&] { return driver.await<QLabel>(label)->text().contains(piece); });
    }

    bool askForSize(const QString& size) {
        if (!driver.trigger("quantize") || !driver.await<QRadioButton>("bySize"))
            return false;
        driver.await<QRadioButton>("bySize")->click();
        auto* field = driver.await<QLineEdit>("fitSize");
        field->selectAll();
        QTest::keyClicks(field, size);
        return true;
    }

    bool cancelDialog() {
        driver.await<QuantizeDialog>()->reject();
        return waitUntil([&] { return !driver.window.findChild<QuantizeDialog*>(); });
    }

    Sandbox box;
    ToyLlama llama{box};
    WindowDriver driver;
};

} // namespace

class QualityWindowTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void fromASizeToTheProofThatItIsBest() {
        ToyWindow toy;
        WindowDriver& driver = toy.driver;
        QVERIFY(toy.askForSize("190 kB"));
        QVERIFY(waitUntil([&] { return driver.await<QPushButton>("probeThoroughly")->text().contains("about"); }));
        QVERIFY(!driver.await<QPushButton>("addAndExport")->isEnabled());
        QVERIFY(driver.click("probeQuickly") && toy.awaitLabel("prediction", "Predicted divergence"));
        QVERIFY(driver.await<DivergenceChart>()->dots().size() > 20);

        auto* slider = driver.await<QSlider>("sizeSlider");
        const QImage before = driver.await<FitView>()->findChild<TypeGridView*>()->grab().toImage();
        const QString size = driver.await<QLabel>("fittedSize")->text();
        for (int step = 0; step < 5; ++step)
            slider->triggerAction(QSlider::SliderPageStepAdd);
        const double asked = driver.await<QLineEdit>("fitSize")->text().section(' ', 0, 0).toDouble();
        QVERIFY(asked > 250);
        QVERIFY(waitUntil(
            [&] { return driver.await<QLabel>("fittedSize")->text().section(' ', 0, 0).toDouble() >= 0.99 * asked; }));
        QVERIFY(driver.await<FitView>()->findChild<TypeGridView*>()->grab().toImage() != before);
        QVERIFY(toy.cancelDialog());

        const int runs = toy.llama.runs();
        QVERIFY(toy.askForSize("190 kB") && toy.awaitLabel("fittedSize", size) && toy.awaitEnabled("addAndExport"));
        QCOMPARE(toy.llama.runs(), runs);
        QCOMPARE(driver.await<QuantizeDialog>()->nameAfter("model-F32"), "model-190kB");
        QVERIFY(driver.click("addAndExport") && driver.saveAs(toy.box.path("fit.gguf")) && driver.awaitExport());
        QVERIFY(toy.box.read("fit.gguf").size() <= 190'000);

        QVERIFY(driver.click("measureResult") && toy.awaitLabel("qualityWords", "same next token") &&
                toy.awaitEnabled("measurePresets"));
        QVERIFY(driver.click("measurePresets") && toy.awaitLabel("qualityWords", "beats every preset"));
        QVERIFY(driver.click("saveQuality") && driver.saveAs(toy.box.path("card.md")));
        QVERIFY(waitUntil([&] { return QFileInfo::exists(toy.box.path("card.md")); }));
        VERIFY_SAYS(QString::fromStdString(toy.box.read("card.md")), "| fit.gguf |", "| IQ2_M");
        QVERIFY(!toy.llama.hasLeftFiles());
    }

    void pendingChangesAreMeasuredAndUndoTakesTheResultAway() {
        ToyWindow toy;
        WindowDriver& driver = toy.driver;
        QVERIFY(driver.trigger("quantize") && toy.awaitEnabled("addToChanges"));
        const auto* presets = driver.await<PresetBox>();
        VERIFY_SAYS(presets->itemData(presets->findText("Q8_0"), PresetBox::SizeText).toString(), "kB");
        QVERIFY(driver.click("addToChanges") && waitUntil([&] { return driver.current()->hasUnsavedChanges(); }));
        driver.window.view().measureQuality();
        QVERIFY(toy.awaitLabel("qualityFigures", "KL divergence"));
        const std::vector<uint64_t>& counts = driver.await<DivergenceHistogram>()->counts();
        QCOMPARE(std::accumulate(counts.begin(), counts.end(), uint64_t{0}), 4080);
        VERIFY_SAYS(driver.await<ColouredText>()->describeAt(100), "Reference", "This model", "%");

        driver.current()->undoStack().undo();
        QVERIFY(toy.awaitLabel("qualityInvitation", "Choose the reference"));
        driver.current()->undoStack().redo();
        QVERIFY(toy.awaitLabel("qualityFigures", "KL divergence"));
        QCOMPARE(toy.llama.runs(), 2);
    }

    void aFailureOrAStopShowsNoFigure() {
        ToyWindow toy;
        WindowDriver& driver = toy.driver;
        driver.current()->reference().keep(openedShared(toy.llama.model("other.gguf", 9)));
        toy.llama.setFault("hang in run 1");
        driver.window.view().measureQuality();
        QVERIFY(waitUntil([&] { return toy.llama.runs() == 1; }) && driver.click("stopWork") &&
                toy.awaitEnabled("measureQuality"));
        QVERIFY(!toy.llama.hasLeftFiles());
        toy.llama.setFault("crash");
        QVERIFY(driver.click("measureQuality"));
        VERIFY_SAYS(driver.await<MessageList>("qualityMessages")->findChild<QLabel*>()->text(), "crashed");
        QVERIFY(driver.await<QLabel>("qualityInvitation"));
    }

    void closingTheDialogEndsTheProbing() {
        ToyWindow toy;
        toy.llama.setFault("hang in run 4");
        QVERIFY(toy.askForSize("4 bpw") &&
                waitUntil([&] { return toy.driver.await<QPushButton>("probeQuickly")->text().contains("about"); }));
        QVERIFY(toy.driver.click("probeQuickly") && waitUntil([&] { return toy.llama.runs() == 4; }));
        QVERIFY(toy.cancelDialog());
        QVERIFY(waitUntil([&] { return !toy.llama.hasLeftFiles(); }));
    }

    void aMatrixIsMadeBesideItsChoice() {
        ToyWindow toy;
        WindowDriver& driver = toy.driver;
        QVERIFY(driver.trigger("quantize") && driver.click("makeImatrix") && driver.click("startCalibrating"));
        QVERIFY(driver.saveAs(toy.box.path("made.gguf")));
        QVERIFY(waitUntil([&] { return driver.await<QPushButton>("startCalibrating")->text().contains("Use it"); }));
        QVERIFY(driver.click("startCalibrating"));
        QVERIFY(waitUntil([&] { return driver.await<QPushButton>("imatrix")->text().contains("made.gguf"); }));
        QVERIFY(toy.cancelDialog());
    }

    void tryItLeadsToTheMeasurement() {
        ToyWindow toy;
        WindowDriver& driver = toy.driver;
        QVERIFY(driver.trigger("export") && driver.saveAs(toy.box.path("copy.gguf")) && driver.awaitExport() &&
                driver.click("tryIt"));
        QCOMPARE(driver.await<QDoubleSpinBox>()->value(), 0);
        QVERIFY(driver.click("measureFromTrial") && toy.awaitLabel("qualityHeadline", "The same predictions"));
    }
};

WEIGHTSMITH_TEST(QualityWindowTest)
#include "quality_window_test.moc"
