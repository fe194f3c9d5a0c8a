#include "tests/driver/window_driver.h"
#include "tests/support/convertible.h"
#include "ui/quantize/quantize_dialog.h"

using namespace ws;
using namespace ws::test;

namespace {

bool awaitPlan(WindowDriver& driver, const std::function<bool(const Model&)>& isWanted) {
    const auto* dialog = driver.await<QuantizeDialog>();
    return dialog && waitUntil([&] { return dialog->edit().result && isWanted(*dialog->edit().result); });
}

void chooseIn(WindowDriver& driver, const char* name, const QString& text) {
    auto* box = driver.await<QComboBox>(name);
    box->setCurrentIndex(box->findText(text, Qt::MatchContains));
    Q_EMIT box->activated(box->currentIndex());
}

bool isAny(const Model& /*model*/) {
    return true;
}

} // namespace

class ConvertTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void quantizingAFolderConvertsItAndOffersATrial() {
        const Sandbox box;
        WindowDriver driver;
        const Document* folder = driver.open(ConvertibleFolder::seeing().writeFolder(box));
        QVERIFY(driver.trigger("quantize") && awaitPlan(driver, isAny));
        QVERIFY(driver.click("addAndExport") && driver.saveAs(box.path("out.gguf")) && driver.awaitExport());
        QCOMPARE(box.entries(), (QStringList{"m", "mmproj-out.gguf", "out.gguf"}));
        QCOMPARE(typeOf(driver.current()->model(), "blk.0.attn_q.weight"), "Q5_0");
        QStringList said;
        for (const QLabel* label : driver.window.exports().notice()->findChildren<QLabel*>())
            said << label->text();
        VERIFY_SAYS(said, "Vision tower preserved");
        QVERIFY(driver.await<QPushButton>("tryIt"));
        QCOMPARE(folder->model().format, Format::Safetensors);
    }

    void theResultCanBeAuditedAndUndoneBeforeItIsWritten() {
        const Sandbox box;
        WindowDriver driver;
        Document* document = driver.open(ConvertibleFolder::seeing().writeFolder(box));
        QVERIFY(driver.trigger("exportAsGguf") && awaitPlan(driver, isAny));
        chooseIn(driver, "visionTower", "Left out");
        QVERIFY(awaitPlan(driver, [](const Model& model) { return !model.pendingProjector(); }));
        chooseIn(driver, "visionTower", "Q8_0");
        QVERIFY(awaitPlan(driver, [](const Model& model) { return model.pendingProjector() != nullptr; }));
        QVERIFY(driver.click("addToChanges") && waitUntil([&] { return document->hasUnsavedChanges(); }));
        QCOMPARE(typeOf(document->model(), "blk.0.attn_q.weight"), "F32");
        driver.window.view().showAudit();
        QVERIFY(waitUntil([&] { return document->audited()->model->find("v.blk.0.attn_q.weight") != nullptr; }));
        QCOMPARE(typeOf(*document->audited()->model, "v.blk.0.attn_q.weight"), "Q8_0");
        const Comparison& comparison = document->comparison();
        QVERIFY(waitUntil([&] { return comparison.theirs() != nullptr; }));
        QCOMPARE(comparison.failure(), QString());
        QCOMPARE(document->unedited()->format, Format::Gguf);
        QVERIFY(driver.trigger("undo"));
        QCOMPARE(document->model().format, Format::Safetensors);
        QCOMPARE(box.entries(), QStringList{"m"});
    }

    void exportingAFolderUnderAGgufNameLeadsToTheSameDialog() {
        const Sandbox box;
        WindowDriver driver;
        driver.open(ConvertibleFolder::llama().writeFolder(box));
        QVERIFY(driver.trigger("export") && driver.saveAs(box.path("out.gguf")) && awaitPlan(driver, isAny));
        QVERIFY(driver.click("addAndExport") && driver.awaitExport());
        QVERIFY(opened(box.path("out.gguf")).find("token_embd.weight"));
    }

    void anUnknownSplittingHasAWayOut() {
        const Sandbox box;
        ConvertibleFolder folder = ConvertibleFolder::llama();
        folder.setInTokenizer("normalizer", R"({"type": "NFKC"})");
        WindowDriver driver;
        driver.open(folder.writeFolder(box));
        QVERIFY(driver.trigger("quantize"));
        const auto* messages = driver.await<MessageList>();
        const auto refuses = [](const QLabel* label) { return label->text().contains("NFKC"); };
        QVERIFY(waitUntil([&] { return std::ranges::any_of(messages->findChildren<QLabel*>(), refuses); }));
        QVERIFY(!driver.await<QPushButton>("addAndExport")->isEnabled());
        chooseIn(driver, "splitting", "olmo");
        QVERIFY(awaitPlan(driver,
                          [](const Model& model) { return model.metadata().string("tokenizer.ggml.pre") == "olmo"; }));
        driver.await<QuantizeDialog>()->reject();
        QVERIFY(waitUntil([&] { return !driver.window.findChild<QuantizeDialog*>(); }));
    }
};

WEIGHTSMITH_TEST(ConvertTest)
#include "convert_test.moc"
