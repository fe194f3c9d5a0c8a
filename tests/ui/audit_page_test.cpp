#include "tests/driver/window_driver.h"
#include "tests/support/audit_draft.h"

using namespace ws;
using namespace ws::test;

namespace {

bool awaitVerdicts(const WindowDriver& driver, const QStringList& expected) {
    return waitUntil([&] {
        QStringList texts;
        for (const QLabel* label : driver.window.findChildren<QLabel*>("verdict"))
            texts << label->text();
        return texts == expected;
    });
}

} // namespace

class AuditPageTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aDroppedFolderIsAuditedBesideAGoodOne() {
        const Sandbox box;
        CheckpointDraft damaged = CheckpointDraft::quantized();
        damaged.quantize("vision_tower");
        damaged.changeIgnored("vision_tower");
        WindowDriver driver;
        QVERIFY(driver.open(CheckpointDraft::quantized().write(box, "good")));
        driver.window.view().showAudit();
        QVERIFY(awaitVerdicts(driver, {"Passed"}));
        QVERIFY(driver.dropFiles({damaged.write(box, "bad")}, driver.centreOfOpenZone()));
        QVERIFY(awaitVerdicts(driver, {"Failed"}));
        QCOMPARE(driver.await<QWidget>("vision_tower")->accessibleName(),
                 "Vision tower: quantized, 4 of 4 tensors INT8");

        QVERIFY(driver.pick("auditBeside", "good") && awaitVerdicts(driver, {"Failed", "Passed"}));
        QVERIFY(driver.click("saveReport") && driver.saveAs(box.path("r.html")));
        QVERIFY(waitUntil([&] { return QFile::exists(box.path("r.html")); }));
        VERIFY_SAYS(QString::fromStdString(box.read("r.html")), "<h1>bad</h1>", "<h1>good</h1>");

        QVERIFY(driver.pick("allowQuantized", "Quantized vision") && awaitVerdicts(driver, {"Passed", "Passed"}));
        QVERIFY(driver.click("showFinding"));
        const QAbstractItemModel* rows = driver.await<DataTable>("tensors")->model();
        QVERIFY(waitUntil([&] { return rows->rowCount() == 4; }));
        QVERIFY(driver.click("showAll") && waitUntil([&] { return rows->rowCount() == 16; }));
    }

    void aReferenceAndAScanAddTheirFindings() {
        const Sandbox box;
        CheckpointDraft changed = CheckpointDraft::quantized();
        changed.replace("lm_head", {4, 32}, 0);
        changed.replace("fc1", {4, 32}, 2);
        WindowDriver driver;
        QVERIFY(driver.open(CheckpointDraft::source().write(box, "source")) && driver.open(changed.write(box)));
        driver.window.view().showAudit();
        QVERIFY(awaitVerdicts(driver, {"Passed"}));
        QVERIFY(driver.click("deepScan") && awaitVerdicts(driver, {"Passed with 1 warning"}));
        QVERIFY(driver.pick("auditReference", "source") && awaitVerdicts(driver, {"Failed"}));
        QVERIFY(driver.pick("auditReference", "&No reference") && awaitVerdicts(driver, {"Passed with 1 warning"}));
    }

    void anUnfinishedAuditDoesNotPass() {
        const Sandbox box;
        box.write("m.safetensors",
                  safetensorsWithHeader(
                      R"({"vast":{"dtype":"F32","shape":[274877906944],"data_offsets":[0,1099511627776]}})", ""));
        box.extend("m.safetensors", 1LL << 40);
        WindowDriver driver;
        QVERIFY(driver.open(box.path("m.safetensors")));
        driver.window.view().showAudit();
        QVERIFY(driver.click("deepScan") && awaitVerdicts(driver, {"Checking the values…"}));
        QVERIFY(driver.click("stopAudit") && awaitVerdicts(driver, {"Not finished"}));
        QVERIFY(!driver.await<QPushButton>("saveReport")->isEnabled());
        QVERIFY(waitUntil([] { return jobPool().activeThreadCount() == 0; }));
    }

    void theVerdictFollowsTheFiles() {
        const Sandbox box;
        const auto writeProjector = [&](uint64_t width) {
            box.gguf("mmproj-m.gguf", {ramp("mm.0.weight", {width, 2})}, architectureKeys("clip"));
        };
        const auto writeModel = [&](uint64_t width) {
            return box.gguf("m.gguf", {ramp("token_embd.weight", {2, width})}, architectureKeys("llama"));
        };
        writeProjector(32);
        WindowDriver driver;
        QVERIFY(driver.open(writeModel(32)));
        driver.window.view().showAudit();
        QVERIFY(awaitVerdicts(driver, {"Passed"}));
        writeProjector(48);
        QVERIFY(awaitVerdicts(driver, {"Failed"}));
        writeModel(48);
        QVERIFY(driver.click("reloadStale") && awaitVerdicts(driver, {"Passed"}));
    }

    void aFolderOfPointersOpensToFail() {
        const Sandbox box;
        const QString path = CheckpointDraft::source().write(box);
        box.write("m/model.safetensors", "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 999\n");
        WindowDriver driver;
        QVERIFY(driver.open(path));
        driver.window.view().showAudit();
        QVERIFY(awaitVerdicts(driver, {"Failed"}));
    }
};

WEIGHTSMITH_TEST(AuditPageTest)
#include "audit_page_test.moc"
