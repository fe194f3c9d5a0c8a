#include "tests/driver/window_driver.h"
#include "tests/support/packable.h"
#include "ui/quantize/quantize_dialog.h"

using namespace ws;
using namespace ws::test;

namespace {

const std::string firstUp = "model.text_model.layers.0.mlp.up_proj.weight";

bool awaitPackedType(WindowDriver& driver, const std::string& name, std::string_view type) {
    const auto* dialog = driver.await<QuantizeDialog>();
    return dialog && waitUntil([&] {
               const TensorPtr tensor = dialog->edit().result ? dialog->edit().result->find(name) : nullptr;
               return tensor && tensor->storedType()->name == type;
           });
}

void chooseScheme(WindowDriver& driver, const QString& name) {
    auto* box = driver.await<QComboBox>("scheme");
    box->setCurrentText(name);
    Q_EMIT box->activated(box->currentIndex());
}

} // namespace

class PackingWindowTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void theNoticeShowsTheAuditAndOffersItsReport() {
        const Sandbox box;
        WindowDriver driver;
        driver.open(withNoise(ConvertibleFolder::seeing()).writeFolder(box));
        QVERIFY(driver.trigger("quantize") && awaitPackedType(driver, "blk.0.attn_q.weight", "Q5_0"));
        driver.await<QRadioButton>("forOthers")->click();
        QVERIFY(awaitPackedType(driver, firstUp, "FP8"));
        chooseScheme(driver, "NVFP4");
        QVERIFY(awaitPackedType(driver, firstUp, "NVFP4"));
        QCOMPARE(driver.await<QuantizeDialog>()->nameAfter("m-BF16"), "m-NVFP4");
        QVERIFY(driver.click("addAndExport") && driver.saveAs(box.path("out")) && driver.awaitExport());
        QCOMPARE(driver.current()->model().find(firstUp)->storedType()->name, "NVFP4");
        QVERIFY(driver.await<DiagramView>("resultDiagram"));
        QVERIFY(!driver.window.exports().trial().isOffered());
        QVERIFY(waitUntil([&] { return driver.window.minimumSizeHint().height() <= 664; }));
        QVERIFY(driver.click("saveResultReport") && driver.saveAs(box.path("out/audit.md")));
        QVERIFY(waitUntil([&] { return box.entries("out").contains("audit.md"); }));
        VERIFY_SAYS(QString::fromStdString(box.read("out/audit.md")), "Vision tower", "identical to the reference");
    }

    void aTowerThatWasAskedForIsAllowedInTheResultsAudit() {
        const Sandbox box;
        WindowDriver driver;
        driver.open(withNoise(ConvertibleFolder::seeing()).writeFolder(box));
        QVERIFY(driver.trigger("quantize"));
        driver.await<QRadioButton>("forOthers")->click();
        QVERIFY(driver.click("addRule"));
        driver.await<QLineEdit>("rulePattern")->setText("vision.*fc1");
        QVERIFY(awaitPackedType(driver, "model.vision_model.encoder.layers.0.mlp.fc1.weight", "FP8"));
        QVERIFY(driver.click("addAndExport") && driver.saveAs(box.path("out")) && driver.awaitExport());
        QVERIFY(driver.current()->audit().allowed() == std::set{Family::VisionTower});
    }

    void eachPurposeKeepsItsOwnChoices() {
        const Sandbox box;
        WindowDriver driver;
        Document* document = driver.open(withNoise(ConvertibleFolder::seeing()).writeFolder(box));
        QVERIFY(driver.trigger("quantize"));
        driver.await<QRadioButton>("forOthers")->click();
        chooseScheme(driver, "MXFP4");
        QVERIFY(driver.click("addRule"));
        driver.await<QLineEdit>("rulePattern")->setText("gate_proj");
        QVERIFY(awaitPackedType(driver, firstUp, "FP8"));
        driver.await<QRadioButton>("forLlama")->click();
        QVERIFY(awaitPackedType(driver, "blk.0.ffn_gate.weight", "Q5_0"));
        driver.await<QRadioButton>("forOthers")->click();
        QVERIFY(awaitPackedType(driver, firstUp, "FP8"));
        QVERIFY(driver.click("addToChanges") && waitUntil([&] { return document->hasUnsavedChanges(); }));
        QCOMPARE(document->model().find("model.text_model.layers.0.mlp.down_proj.weight")->storedType()->name, "MXFP4");
        QVERIFY(driver.trigger("undo"));
        QVERIFY(!document->model().hasPackedWeights());
    }

    void aDiffusionModelIsForComfyUi() {
        const Sandbox box;
        WindowDriver driver;
        const std::string weight = "double_blocks.0.img_mlp.0.weight";
        driver.open(box.safetensors("flux.safetensors", {floats(weight, {8, 8}, bellNoise(64, 1))}));
        QVERIFY(driver.trigger("quantize") && awaitPackedType(driver, weight, "FP8"));
        QVERIFY(!driver.await<QRadioButton>("forLlama")->isEnabled());
        QVERIFY(driver.click("addAndExport") && driver.saveAs(box.path("out.safetensors")) && driver.awaitExport());
        QVERIFY(opened(box.path("out.safetensors")).metadata().find("_quantization_metadata"));
    }
};

WEIGHTSMITH_TEST(PackingWindowTest)
#include "packing_window_test.moc"
