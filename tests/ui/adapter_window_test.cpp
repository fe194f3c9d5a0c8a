#include "tests/driver/window_driver.h"
#include "tests/support/adapters.h"
#include "tests/support/convertible.h"
#include "ui/cast/cast_dialog.h"
#include "ui/quantize/gguf_adapter_dialog.h"

#include <QAbstractItemModelTester>

using namespace ws;
using namespace ws::test;

namespace {

constexpr int layerCount = 15;

QString deepModel(const Sandbox& box) {
    RawTensors tensors{filled("token_embd.weight", {4, 32}, 1)};
    for (int layer = 0; layer < layerCount; ++layer) {
        for (const char* role : {"ffn_up", "ffn_gate", "ffn_down"})
            tensors.push_back(filled("blk." + std::to_string(layer) + '.' + role + ".weight", {8, 32}, 100));
    }
    return box.gguf("model.gguf", tensors, runnableKeys());
}

QString deepAdapter(const Sandbox& box) {
    RawTensors tensors;
    for (int layer = 0; layer < layerCount; ++layer) {
        const std::string module = "model.layers." + std::to_string(layer) + ".mlp.";
        tensors =
            joined(joined(tensors, loraPair(module + "up_proj", 8, 32, 1)), loraPair(module + "gate_proj", 8, 32, 3));
    }
    return peftFolder(box, "sailor", tensors, R"({"lora_alpha": 4, "base_model_name_or_path": "org/model"})");
}

bool saysSoon(WindowDriver& driver, const QString& label, const QString& text) {
    const auto* line = driver.await<ElidedLabel>(label);
    return line && waitUntil([&] { return line->text().contains(text); });
}

} // namespace

class AdapterWindowTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void theOverviewGivesRankScaleBaseAndAGrid() {
        const Sandbox box;
        WindowDriver driver;
        QVERIFY(driver.open(deepAdapter(box)));
        VERIFY_SAYS(driver.current()->snapshot()->caption(), "LoRA · rank 2");
        VERIFY_SAYS(driver.await<QLabel>("adapterAbout")->text(), "org/model", "adds to 30 tensors");
        QVERIFY(saysSoon(driver, "problemCount", "None"));
        auto* grid = driver.await<AmountGridView>();
        QVERIFY(waitUntil([&] {
            QTest::keyClick(grid, Qt::Key_Right);
            QTest::keyClick(grid, Qt::Key_Left);
            return grid->accessibleDescription().contains("gate_proj.weight   RMS 6");
        }));
        QCOMPARE(driver.showTensors()->model()->rowCount(), 30);
    }

    void removingARowRemovesItsFactors() {
        const Sandbox box;
        WindowDriver driver;
        QVERIFY(driver.open(deepAdapter(box)));
        QVERIFY(driver.inspect("model.layers.3.mlp.up_proj.weight", "Values") && driver.awaitExact());
        QVERIFY(driver.trigger("removeTensors"));
        QVERIFY(waitUntil([&] { return driver.current()->model().tensors.size() == 29; }));
        QCOMPARE(exported(driver.current()->model(), box.path("less")).tensors.size(), 58U);
    }

    void aDropIsShownByRoleAndARoleCanBeLeftOut() {
        const Sandbox box;
        WindowDriver driver;
        QVERIFY(driver.open(deepModel(box)));
        QVERIFY(driver.dropFiles({deepAdapter(box)}, driver.pagesCentre()));
        QVERIFY(saysSoon(driver, "castEffect", "Moves 30 tensors by 4.47%, and 100% of that survives."));
        const auto* dialog = driver.await<CastDialog>();
        auto* roles = dialog->findChild<CastRolesModel*>();
        const QAbstractItemModelTester tester(roles);
        QCOMPARE(driver.await<QTabBar>("castViews")->currentIndex(), CastViews::ByRole);
        QCOMPARE(roles->rowCount(), 2);
        QCOMPARE(roles->index(0, CastRolesModel::Role).data(), "ffn_gate");
        QCOMPARE(roles->index(0, CastRolesModel::Moves).data(), "6%");

        driver.await<QTabBar>("castViews")->setCurrentIndex(CastViews::ByLayer);
        auto* grid = driver.await<AmountGridView>();
        QTest::mouseClick(grid, Qt::LeftButton, {}, grid->cellRect(1, 4).center().toPoint());
        QCOMPARE(driver.await<QTreeView>("castRows")->currentIndex().data(), "model.layers.4.mlp.up_proj.weight");

        QVERIFY(roles->setData(roles->index(0, CastRolesModel::Role), Qt::Unchecked, Qt::CheckStateRole));
        QVERIFY(saysSoon(driver, "castEffect", "Moves 15 tensors by 2%"));
        QVERIFY(driver.click("addToChanges") && waitUntil([&] { return driver.current()->hasUnsavedChanges(); }));
        QCOMPARE(valuesOf(driver.current()->model(), "blk.9.ffn_up.weight"), Floats(256, 102));
        QCOMPARE(valuesOf(driver.current()->model(), "blk.9.ffn_gate.weight"), Floats(256, 100));
    }

    void aHeadShowsItsTokensAndAWholeModelOffersEverything() {
        const Sandbox box;
        ConvertibleFolder tuned = ConvertibleFolder::llama();
        const QString base = tuned.writeFolder(box, "base");
        for (RawTensor& tensor : tuned.tensors)
            tensor = ramp(tensor.name, tensor.shape, 1000);
        tuned.texts["chat_template.jinja"] = "ahoy";
        WindowDriver driver;
        QVERIFY(driver.open(base));
        QVERIFY(driver.dropFiles({tuned.writeFolder(box, "tuned")}, driver.pagesCentre()));
        QVERIFY(saysSoon(driver, "castEffect", "Moves lm_head.weight") && saysSoon(driver, "movedTokens", "“ ab”"));
        QVERIFY(driver.click("takeEverything"));
        QCOMPARE(driver.await<QCheckBox>("bringTokenizer")->text(), "Bring the chat template");
        QCOMPARE(driver.await<CastDialog>()->plan().rows.size(), tuned.tensors.size());
        QVERIFY(driver.click("addAndExport") && driver.saveAs(box.path("result")) && driver.awaitExport());
        QCOMPARE(box.read("result/chat_template.jinja"), "ahoy");
    }

    void aDropAndThenQuantizeGivesAGgufAndSoDoesTheAdapterItself() {
        const Sandbox box;
        const QString adapter = peftFolder(box, "sailor", loraPair("model.layers.0.self_attn.o_proj", 32, 32, 4096));
        WindowDriver driver;
        QVERIFY(driver.open(ConvertibleFolder::llama().writeFolder(box)));
        QVERIFY(driver.dropFiles({adapter}, driver.pagesCentre()) && driver.click("addToChanges"));
        QVERIFY(waitUntil([&] { return driver.current()->hasUnsavedChanges(); }) && driver.trigger("quantize"));
        QVERIFY(driver.click("addAndExport") && driver.saveAs(box.path("fused.gguf")) && driver.awaitExport());
        QVERIFY(std::ranges::min(valuesOf(opened(box.path("fused.gguf")), "blk.0.attn_output.weight")) > 3500);

        driver.window.exports().notice()->hide();
        QVERIFY(driver.open(adapter) && driver.trigger("exportAsGguf"));
        driver.await<QComboBox>("adapterBase")->setCurrentText("m");
        QVERIFY(waitUntil([&] { return driver.await<GgufAdapterDialog>()->edit().result != nullptr; }));
        QVERIFY(driver.click("addToChanges") && driver.saveAs(box.path("sailor.gguf")) && driver.awaitExport());
        QCOMPARE(valuesOf(opened(box.path("sailor.gguf")), "blk.0.attn_output.weight.lora_b"), Floats(64, 4096));
        VERIFY_SAYS(driver.window.exports().notice()->findChild<QLineEdit*>()->text(), "llama-server --lora");
    }
};

WEIGHTSMITH_TEST(AdapterWindowTest)
#include "adapter_window_test.moc"
