#include "tests/driver/window_driver.h"
#include "tests/support/whole_drafts.h"

using namespace ws;
using namespace ws::test;

namespace {

bool awaitVerdict(const WindowDriver& driver, const QString& start) {
    return waitUntil([&] {
        const auto* label = driver.window.findChild<QLabel*>("verdict");
        return label && label->text().startsWith(start);
    });
}

/// The page is made anew as values come in, so the button is looked for until it can be pressed.
bool press(const WindowDriver& driver, const char* name, const QString& text) {
    QPushButton* found = nullptr;
    const bool isThere = waitUntil([&] {
        for (QPushButton* button : driver.window.findChildren<QPushButton*>(name))
            found = button->text() == text && button->isEnabled() ? button : found;
        return found != nullptr;
    });
    if (isThere)
        found->click();
    return isThere;
}

struct Damage {
    std::function<void(CheckpointDraft&)> apply;
    const char* button;
    QString text;
};

} // namespace

class RepairButtonsTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void oneClickRepairs_data() {
        addRows<Damage>({
            {"dropped", {[](CheckpointDraft& d) { d.remove("vision_model"); }, "remedy", "Restore the vision tower"}},
            {"quantized",
             {[](CheckpointDraft& d) { quantizeMatrices(d, ".layers."); }, "remedy", "Restore the vision tower"}},
            {"misplaced",
             {[](CheckpointDraft& d) { moveTensors(d, "model.vision_model.", "model.text_model.vision_model."); },
              "remedy", "Move the vision tower"}},
            {"several",
             {[](CheckpointDraft& d) {
                  d.remove("connector");
                  d.replace("layer_norm1", {32}, 3);
                  moveTensors(d, "model.vision_model.", "_orig_mod.model.vision_model.");
              },
              "repairAll", "Repair all"}},
        });
    }

    void oneClickRepairs() {
        QFETCH(const Damage, row);
        const Sandbox box;
        CheckpointDraft draft = wholeVlm();
        WindowDriver driver;
        QVERIFY(driver.open(draft.write(box, "source")));
        row.apply(draft);
        QVERIFY(driver.open(draft.write(box)));
        const auto before = box.tree();
        driver.window.view().showAudit();
        QVERIFY(awaitVerdict(driver, "Failed") && driver.pick("auditReference", "source"));
        QVERIFY(waitUntil([&] {
            return driver.current()->audit().shown() &&
                   driver.current()->audit().shown()->audit.evidence.referenceCheck;
        }));
        QVERIFY(press(driver, row.button, row.text) && awaitVerdict(driver, "Passed"));
        QVERIFY(driver.current()->hasUnsavedChanges());
        QVERIFY(box.tree() == before);
        driver.current()->undoStack().undo();
        QVERIFY(awaitVerdict(driver, "Failed"));
    }

    void aLostTowerAsksForItsSource() {
        const Sandbox box;
        CheckpointDraft draft = wholeVlm();
        WindowDriver driver;
        QVERIFY(driver.open(draft.write(box, "source")));
        draft.remove("vision_model");
        QVERIFY(driver.open(draft.write(box)));
        driver.window.view().showAudit();
        QVERIFY(awaitVerdict(driver, "Failed") && driver.pick("restoreFrom", "source"));
        QVERIFY(press(driver, "remedy", "Restore the vision tower") && awaitVerdict(driver, "Passed"));
    }
};

WEIGHTSMITH_TEST(RepairButtonsTest)
#include "repair_buttons_test.moc"
