#include "tests/driver/window_driver.h"
#include "tests/support/checks.h"
#include "tests/ui/tiny_model.h"
#include "ui/cast/cast_dialog.h"
#include "ui/document/dragged_tensors.h"
#include "ui/shell/drop_overlay.h"

#include <QAbstractItemModelTester>
#include <QCheckBox>
#include <QCompleter>
#include <QSpinBox>

using namespace ws;
using namespace ws::test;

namespace {

/// 127 is exact in Q8_0.
QString headVoice(const Sandbox& box, uint64_t rows = 4) {
    return box.safetensors("noir.safetensors", {filled("lm_head.weight", {rows, 32}, 127, "BF16")});
}

bool awaitChanges(WindowDriver& driver, qsizetype count) {
    return waitUntil([&] { return driver.current()->changes().size() == count; });
}

} // namespace

class CastTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void dropsAVoiceAnswersAndExports() {
        const Sandbox box;
        WindowDriver driver;
        QVERIFY(driver.dropFiles({tinyModel(box)}, driver.window.rect().center()));
        QVERIFY(waitUntil([&] { return driver.current() != nullptr; }));
        const std::string original = box.read("model.gguf");
        box.write("it's.gguf", "an older result");

        QVERIFY(driver.dropFiles({headVoice(box, 3)}, driver.pagesCentre()));
        const auto* dialog = driver.await<CastDialog>();
        QVERIFY(dialog);
        QVERIFY(driver.await<QRadioButton>("speak")->isChecked());
        QCOMPARE(kindsOf(dialog->plan().questions), QStringList{"vocabulary"});
        QVERIFY(!driver.await<QPushButton>("addAndExport")->isEnabled());
        QVERIFY(driver.click("answer"));
        QVERIFY(driver.click("addAndExport"));
        QCOMPARE(driver.await<QLineEdit>("fileNameEdit")->text(), "model-noir.gguf");
        QVERIFY(driver.saveAs(box.path("it's")));
        VERIFY_SAYS(driver.answer(QMessageBox::Yes), "it's.gguf", "already exists");
        QVERIFY(driver.awaitExport());

        const Model result = opened(box.path("it's.gguf"));
        QCOMPARE(result.tensors.size(), 7U);
        QCOMPARE(typeOf(result, "output.weight"), "Q8_0");
        const Floats head = valuesOf(result, "output.weight");
        QCOMPARE(head.first(96), Floats(96, 127));
        QVERIFY(std::ranges::all_of(head.last(32), [](float value) { return std::abs(value - 1) < 1e-3F; }));
        for (const RawTensor& untouched : tinyTensors())
            QCOMPARE(storedOf(result, untouched.name), untouched.bytes);
        QCOMPARE(box.read("model.gguf"), original);
        QVERIFY(!driver.current()->hasUnsavedChanges());
        QCOMPARE(driver.window.exports().notice()->findChild<QLineEdit*>()->text(),
                 "llama-server -m '" + box.path("it") + "'\\''s.gguf'");
    }

    void appliesTheChoicesOfTheDialog() {
        const Sandbox box;
        WindowDriver driver;
        QVERIFY(driver.open(tinyModel(box)));
        QVERIFY(driver.dropFiles({headVoice(box)}, driver.pagesCentre()));
        QVERIFY(driver.click("share"));
        driver.await<QComboBox>("outputType")->setCurrentText("F16");
        QVERIFY(waitUntil([&] { return driver.await<CastDialog>()->plan().rows.front().type == types::f16; }));
        // The click comes before the plan for this strength does, and must wait for it.
        driver.await<QSpinBox>("strength")->setValue(25);
        QVERIFY(driver.click("addToChanges"));
        QVERIFY(awaitChanges(driver, 1));

        const Model& model = driver.current()->model();
        QVERIFY(!model.find("output.weight"));
        QCOMPARE(typeOf(model, "token_embd.weight"), "F16");
        QCOMPARE(valuesOf(model, "token_embd.weight"), Floats(128, 32.5F));
    }

    void aClickDoesNotStandForAPlanThatWasNeverShown() {
        const Sandbox box;
        WindowDriver driver;
        QVERIFY(driver.open(tinyModel(box)));
        QVERIFY(driver.dropFiles({headVoice(box)}, driver.pagesCentre()));
        const auto* dialog = driver.await<CastDialog>();
        QVERIFY(driver.click("share") && driver.click("addToChanges"));
        QVERIFY(waitUntil([&] { return dialog->plan().rows.front().target == "token_embd.weight"; }));
        QVERIFY(dialog->isVisible());
        QVERIFY(driver.click("addToChanges") && awaitChanges(driver, 1));
    }

    void undoesAndRedoes() {
        const Sandbox box;
        WindowDriver driver;
        QVERIFY(driver.open(tinyModel(box)));
        const SnapshotPtr before = driver.current()->snapshot();
        QVERIFY(driver.dropFiles({headVoice(box)}, driver.pagesCentre()) && driver.click("addToChanges"));
        QVERIFY(awaitChanges(driver, 1));
        QCOMPARE(driver.await<ElidedLabel>("status")->text(), "cast \"noir\" → output.weight");
        QCOMPARE(driver.showTensors()->model()->rowCount(), 7);

        QVERIFY(driver.trigger("undo"));
        QCOMPARE(driver.current()->snapshot(), before);
        QCOMPARE(driver.showTensors()->model()->rowCount(), 6);
        QVERIFY(driver.trigger("redo"));
        QCOMPARE(valuesOf(driver.current()->model(), "output.weight"), Floats(128, 127));

        QVERIFY(driver.trigger("close"));
        VERIFY_SAYS(driver.answer(QMessageBox::Cancel), "not been exported");
        QVERIFY(driver.trigger("close") && !driver.answer(QMessageBox::Yes).isEmpty());
        QVERIFY(waitUntil([&] { return !driver.current(); }));
    }

    void mapsOneMissByHandAndLeavesAnotherOut() {
        const Sandbox box;
        WindowDriver driver;
        QVERIFY(driver.open(tinyModel(box)));
        const QString pack = box.safetensors("pack.safetensors", {filled("model.norm.weight", {32}, 2),
                                                                  filled("odd", {32}, 3), filled("odder", {5}, 4)});
        QVERIFY(driver.dropFiles({pack}, driver.pagesCentre()));
        const auto* dialog = driver.await<CastDialog>();
        QVERIFY(dialog);
        QAbstractItemModel* rows = dialog->findChild<CastRowsModel*>();
        const QAbstractItemModelTester tester(rows);
        QCOMPARE(dialog->plan().errors.size(), 2);
        QVERIFY(!driver.await<QPushButton>("addToChanges")->isEnabled());

        QCOMPARE(rows->index(0, CastRowsModel::Source).data(), "odd");
        QVERIFY(rows->setData(rows->index(1, CastRowsModel::Source), Qt::Unchecked, Qt::CheckStateRole));
        QVERIFY(waitUntil([&] { return dialog->plan().errors.size() == 1; }));

        auto* table = dialog->findChild<DataTable*>("castRows");
        table->edit(rows->index(0, CastRowsModel::Target));
        auto* field = table->findChild<QLineEdit*>();
        QTest::keyClicks(field, "1.attn");
        QTest::keyClick(field->completer()->popup(), Qt::Key_Down);
        QTest::keyClick(field->completer()->popup(), Qt::Key_Return);
        QVERIFY(waitUntil([&] { return dialog->plan().result != nullptr; }));
        QCOMPARE(rows->index(0, CastRowsModel::Source).data(), "odd");
        QCOMPARE(rows->index(1, CastRowsModel::Source).data(), "odder");

        // While a cell is being edited, the plan on screen may not be the one that would be applied.
        table->edit(rows->index(0, CastRowsModel::Target));
        QVERIFY(!driver.await<QPushButton>("addToChanges")->isEnabled());
        QTest::keyClick(table->indexWidget(rows->index(0, CastRowsModel::Target)), Qt::Key_Escape);
        QVERIFY(driver.click("addToChanges"));
        QVERIFY(awaitChanges(driver, 1));
        QCOMPARE(valuesOf(driver.current()->model(), "blk.1.attn_norm.weight"), Floats(32, 3));
        QCOMPARE(valuesOf(driver.current()->model(), "output_norm.weight"), Floats(32, 2));
        QCOMPARE(driver.current()->model().tensors.size(), 6U);
    }

    void aDropOnARowTargetsThatTensor() {
        const Sandbox box;
        WindowDriver driver;
        QVERIFY(driver.open(tinyModel(box)));
        const QString lone = box.safetensors("lone.safetensors", {filled("x", {8, 32}, 5)});
        QVERIFY(driver.dropFiles({lone}, driver.centreOfRow(4)) && driver.click("addToChanges"));
        QVERIFY(awaitChanges(driver, 1));
        QCOMPARE(valuesOf(driver.current()->model(), "blk.1.ffn_up.weight"), Floats(256, 5));

        const QString whole =
            box.safetensors("whole.safetensors", {filled("model.embed_tokens.weight", {4, 32}, 6),
                                                  filled("model.layers.0.mlp.up_proj.weight", {8, 32}, 7)});
        QVERIFY(driver.dropFiles({whole}, driver.centreOfRow(2)) && driver.click("addToChanges"));
        QVERIFY(awaitChanges(driver, 2));
        QCOMPARE(valuesOf(driver.current()->model(), "blk.0.ffn_up.weight"), Floats(256, 7));
        QCOMPARE(valuesOf(driver.current()->model(), "token_embd.weight"), Floats(128, 1));
    }

    void castsRowsOfOneModelOntoAnotherInTheSidebar() {
        const Sandbox box;
        WindowDriver driver;
        Document* target = driver.open(tinyModel(box));
        RawTensors tuned = tinyTensors();
        tuned[1] = filled("blk.0.attn_norm.weight", {32}, 9);
        tuned[3] = filled("blk.1.attn_norm.weight", {32}, 9);
        Document* source = driver.open(box.gguf("tuned.gguf", tuned));
        QVERIFY(target && source);

        const std::unique_ptr<QMimeData> rows(DraggedTensors{source->id(), {"blk.0.attn_norm.weight"}}.toMimeData());
        QVERIFY(!driver.hover(*rows, driver.centreOf(*source)));
        QVERIFY(driver.drop(*rows, driver.centreOf(*target)) && driver.click("addToChanges"));
        QVERIFY(waitUntil([&] { return target->hasUnsavedChanges(); }));
        QCOMPARE(driver.current(), target);
        QCOMPARE(valuesOf(target->model(), "blk.0.attn_norm.weight"), Floats(32, 9));
        QCOMPARE(valuesOf(target->model(), "blk.1.attn_norm.weight"), Floats(32, 1));
    }

    void theOverlayOffersCastingAndOpening() {
        const Sandbox box;
        WindowDriver driver;
        QVERIFY(driver.open(tinyModel(box)));
        QMimeData file;
        file.setUrls({QUrl::fromLocalFile(headVoice(box))});
        QVERIFY(driver.hover(file, driver.pagesCentre()));
        const auto* overlay = static_cast<DropOverlay*>(driver.await<QWidget>("dropOverlay"));
        const std::vector<DropOverlay::Zone> zones = overlay->picture().zones;
        QCOMPARE(zones.size(), 3U);
        QCOMPARE(zones[0].title, "Cast onto this model");
        QCOMPARE(overlay->picture().active, zones[0].rect);

        QVERIFY(driver.drop(file, zones[2].rect.center()));
        QVERIFY(waitUntil([&] { return driver.window.workspace().documents().size() == 2; }));
        QVERIFY(driver.current()->snapshot()->isVoice);
        QVERIFY(!overlay->isVisible());
    }

    void namesWhatADroppedFileIsInstead() {
        const Sandbox box;
        WindowDriver driver;
        QVERIFY(driver.open(tinyModel(box)));
        QVERIFY(driver.dropFiles({box.write("<b>x.safetensors", "<!DOCTYPE html>")}, driver.pagesCentre()));
        QCOMPARE(driver.await<QMessageBox>()->textFormat(), Qt::PlainText);
        VERIFY_SAYS(driver.answer(QMessageBox::Ok), "<b>x.safetensors", "web page");
    }
};

WEIGHTSMITH_TEST(CastTest)
#include "cast_test.moc"
