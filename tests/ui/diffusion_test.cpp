#include "tests/driver/window_driver.h"
#include "tests/support/checks.h"
#include "ui/cast/cast_dialog.h"

#include <QCheckBox>
#include <QComboBox>
#include <QLineEdit>

using namespace ws;
using namespace ws::test;

namespace {

QString twoBranches(const Sandbox& box) {
    return box.gguf("two.gguf", {filled("cond.a.weight", {2, 4}, 2), filled("cond.norm.weight", {4}, 2),
                                 filled("uncond.a.weight", {2, 4}, 3), filled("uncond.norm.weight", {4}, 3)});
}

} // namespace

class DiffusionTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void exportsABranch() {
        const Sandbox box;
        WindowDriver driver;
        QVERIFY(driver.open(twoBranches(box)));
        driver.window.exports().startWithOptions(driver.current(), {});
        QVERIFY(driver.click("cond"));
        QVERIFY(driver.click("uncond"));
        driver.await<QDialog>()->accept();
        QCOMPARE(driver.await<QLineEdit>("fileNameEdit")->text(), "two-uncond-BF16.safetensors");
        QVERIFY(driver.saveAs(box.path("u.safetensors")));
        QVERIFY(driver.awaitExport());

        const Model result = opened(box.path("u.safetensors"));
        QCOMPARE(namesOf(result), (QStringList{"a.weight", "norm.weight"}));
        QCOMPARE(typeOf(result, "norm.weight"), "BF16");
        QCOMPARE(valuesOf(result, "a.weight"), Floats(8, 3));
    }

    void aDropOnAnFp8ModelSwapsItsMatrices() {
        const Sandbox box;
        WindowDriver driver;
        const RawTensor weight{"a.weight", {2, 4}, "F8_E4M3", std::string(8, 0)};
        QVERIFY(driver.open(box.safetensors("fp8.safetensors", {weight, filled("norm.weight", {4}, 1)})));
        QVERIFY(driver.dropFiles({twoBranches(box)}, driver.pagesCentre()));
        const auto* dialog = driver.await<CastDialog>();
        QVERIFY(dialog);
        QVERIFY(driver.await<QCheckBox>("onlyType")->isChecked());
        QCOMPARE(dialog->plan().rows.front().source->name, "cond.a.weight");

        QTest::keyClick(driver.await<QComboBox>("branch"), Qt::Key_Down);
        QVERIFY(waitUntil([&] { return dialog->plan().rows.front().source->name == "uncond.a.weight"; }));
        QVERIFY(driver.click("addToChanges"));
        QVERIFY(waitUntil([&] { return driver.current()->changes().size() == 1; }));
        QCOMPARE(valuesOf(driver.current()->model(), "a.weight"), Floats(8, 3));
        QCOMPARE(valuesOf(driver.current()->model(), "norm.weight"), Floats(4, 1));
    }

    void aDropOnAPipelineGoesToTheChosenComponent() {
        const Sandbox box;
        WindowDriver driver;
        const RawTensor weight{"a.weight", {2, 4}, "F8_E4M3", std::string(8, 0)};
        box.write("pipe/model_index.json", "{}");
        for (const QString component : {"first", "second"})
            box.safetensors("pipe/" + component + "/diffusion_pytorch_model.safetensors", {weight});
        QVERIFY(driver.open(box.path("pipe")));
        QVERIFY(driver.dropFiles({twoBranches(box)}, driver.pagesCentre()));
        const auto* dialog = driver.await<CastDialog>();
        QVERIFY(dialog);
        VERIFY_SAYS(dialog->plan().errors, "Several components");

        auto* component = driver.await<QComboBox>("component");
        QVERIFY(component);
        QTest::keyClick(component, Qt::Key_End);
        QCOMPARE(component->currentText(), "second");
        QVERIFY(waitUntil([&] { return dialog->plan().errors.isEmpty(); }));
        QVERIFY(driver.click("addToChanges"));
        QVERIFY(waitUntil([&] { return driver.current()->changes().size() == 1; }));
        QCOMPARE(valuesOf(driver.current()->model(), "second/a.weight"), Floats(8, 2));
        QCOMPARE(valuesOf(driver.current()->model(), "first/a.weight"), Floats(8, 0));
    }
};

WEIGHTSMITH_TEST(DiffusionTest)
#include "diffusion_test.moc"
