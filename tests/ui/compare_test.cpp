#include "tests/driver/window_driver.h"
#include "tests/support/checks.h"
#include "tests/ui/tiny_model.h"
#include "ui/cast/cast_rows_model.h"
#include "ui/shell/drop_overlay.h"
#include "ui/style/heat_colours.h"

#include <QAbstractItemModelTester>
#include <QHeaderView>

using namespace ws;
using namespace ws::test;

namespace {

QStringList columnOf(const QAbstractItemView& table, int column) {
    QStringList texts;
    for (int row = 0; row < table.model()->rowCount(); ++row)
        texts << table.model()->index(row, column).data().toString();
    return texts;
}

bool awaitComparison(const WindowDriver& driver) {
    return waitUntil([&] { return driver.current()->comparison().isComplete(); });
}

/// The tiny model under other names, with other values in three tensors, and without the last norm.
QString otherModel(const Sandbox& box) {
    Floats embeddings(4L * 32, 1);
    embeddings[2L * 32] = 1.5;
    return box.safetensors("other.safetensors", {floats("model.embed_tokens.weight", {4, 32}, embeddings),
                                                 filled("model.layers.0.input_layernorm.weight", {32}, 1),
                                                 filled("model.layers.1.input_layernorm.weight", {32}, 1),
                                                 filled("model.layers.0.mlp.up_proj.weight", {8, 32}, 1.25),
                                                 filled("model.layers.1.mlp.up_proj.weight", {8, 32}, 4)});
}

} // namespace

class CompareTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void comparesWithADroppedFile() {
        const Sandbox box;
        WindowDriver driver;
        QVERIFY(driver.open(tinyModel(box)));
        QMimeData file;
        file.setUrls({QUrl::fromLocalFile(otherModel(box))});
        QVERIFY(driver.hover(file, driver.pagesCentre()));
        const DropOverlay::Zone zone =
            static_cast<DropOverlay*>(driver.await<QWidget>("dropOverlay"))->picture().zones.at(1);
        QCOMPARE(zone.title, "Compare with this model");
        QVERIFY(driver.drop(file, zone.rect.center()));
        auto* table = driver.await<DataTable>("pairs");
        const QAbstractItemModelTester tester(table->model());
        QVERIFY(awaitComparison(driver));
        QCOMPARE(columnOf(*table, PairListModel::Status),
                 (QStringList{"Different", "Identical", "Different", "Identical", "Different", "Added"}));
        VERIFY_SAYS(driver.await<ElidedLabel>("compareSummary")->text(), "2 identical, 3 different, 1 added");
        VERIFY_SAYS(table->csv().finish(), "Tensor,Status,Type,Rel. RMSE,RMSE,Largest,Cosine,SNR,Note",
                    "blk.1.ffn_up.weight,Different,BF16,0.75,3,3,1,2.49");
        QCOMPARE(columnOf(*driver.await<DataTable>("worstTensors"), 1), (QStringList{"75%", "20%", "4.4%"}));

        // The worst is selected, and stays so through a sort.
        table->sortByColumn(PairListModel::RelativeRmse, Qt::DescendingOrder);
        QCOMPARE(columnOf(*table, PairListModel::RelativeRmse), (QStringList{"75%", "20%", "4.4%", "", "", ""}));
        QCOMPARE(table->currentIndex().row(), 0);

        auto* grid = driver.await<ErrorGridView>();
        QCOMPARE(grid->grab().toImage().pixel(grid->cellRect(1, 1).topLeft().toPoint() + QPoint(2, 2)), heatColour(1));
        QTest::mouseClick(grid, Qt::LeftButton, {}, grid->cellRect(1, 0).center().toPoint());
        QVERIFY(driver.awaitExact());
        VERIFY_SAYS(driver.await<QLabel>("pairFigures")->text(), "20%", "0.25");
        QCOMPARE(driver.await<HistogramChart>()->curves().front().histogram.total(), 256U);

        table->setCurrentIndex(table->model()->index(2, 0));
        driver.await<QTabWidget>("pairTabs")->setCurrentIndex(1);
        const auto* tokens = driver.await<DataTable>("movedTokens");
        QVERIFY(waitUntil([&] { return columnOf(*tokens, 0) == QStringList{"“c”"}; }));
    }

    void pendingChangesAreComparedWithTheFile() {
        const Sandbox box;
        WindowDriver driver;
        Document* document = driver.open(tinyModel(box));
        QVERIFY(document);
        driver.window.view().showComparison();
        QVERIFY(driver.dropFiles({box.gguf("v.gguf", {filled("blk.0.ffn_up.weight", {8, 32}, 3)})},
                                 driver.centreOf(*document)));
        QVERIFY(driver.click("addToChanges") && awaitComparison(driver));
        QCOMPARE(columnOf(*driver.await<DataTable>("pairs"), PairListModel::RelativeRmse),
                 (QStringList{"", "", "200%", "", "", ""}));
        document->undoStack().undo();
        QVERIFY(!driver.window.findChild<DataTable*>("pairs")->isVisible());
    }

    void eachModelKeepsItsReference() {
        const Sandbox box;
        WindowDriver driver;
        Document* other = driver.open(otherModel(box));
        Document* model = driver.open(tinyModel(box));
        QVERIFY(other && model && driver.pick("compareWith", "other.safetensors") && awaitComparison(driver));
        const auto* table = driver.await<DataTable>("pairs");
        driver.window.workspace().setCurrent(other);
        QVERIFY(!table->isVisible());
        driver.window.workspace().close(other);
        QVERIFY(table->isVisible());
        QCOMPARE(columnOf(*table, PairListModel::Status).count("Different"), 3);
        driver.window.workspace().close(model);
        QCOMPARE(table->model()->rowCount(), 0);
    }

    void resultsArriveWhileItRunsAndItCanBeStopped() {
        const Sandbox box;
        const auto vastModel = [&](const QString& name, float first) {
            box.write(name, safetensorsWithHeader(
                                R"({"a":{"dtype":"F32","shape":[1],"data_offsets":[0,4]},)"
                                R"("vast":{"dtype":"F32","shape":[274877906944],"data_offsets":[4,1099511627780]}})",
                                littleEndian(first)));
            box.extend(name, 1LL << 40);
            return box.path(name);
        };
        WindowDriver driver;
        QVERIFY(driver.open(vastModel("r.safetensors", 1)) && driver.open(vastModel("m.safetensors", 2)));
        QVERIFY(driver.pick("compareWith", "r.safetensors"));
        const auto* table = driver.await<DataTable>("pairs");
        QVERIFY(
            waitUntil([&] { return columnOf(*table, PairListModel::Status) == QStringList{"Different", "Waiting"}; }));
        QVERIFY(driver.click("stopComparing"));
        QVERIFY(waitUntil([] { return jobPool().activeThreadCount() == 0; }));
        VERIFY_SAYS(driver.await<ElidedLabel>("compareSummary")->text(), "So far: 1 different");
    }

    void theCastDialogShowsTheErrorOfTheChosenType() {
        const Sandbox box;
        WindowDriver driver;
        QVERIFY(driver.open(tinyModel(box)));
        // In BF16, 257 becomes 256.
        QVERIFY(driver.dropFiles({box.gguf("v.gguf", {filled("blk.1.ffn_up.weight", {8, 32}, 257)})},
                                 driver.centreOf(*driver.current())));
        const auto* line = driver.await<ElidedLabel>("castError");
        QVERIFY(waitUntil([&] { return line->text().startsWith("As BF16"); }));
        VERIFY_SAYS(line->text().simplified(), "Rel. RMSE 0.389%", "RMSE 1 ", "Largest 1 ", "Cosine 1.000000",
                    "SNR 48.2 dB");
        auto* rows = driver.await<QDialog>()->findChild<CastRowsModel*>();
        QCOMPARE(rows->index(0, CastRowsModel::AddedError).data().toString(), "0.389%");
        rows->setData(rows->index(0, CastRowsModel::OutputType), "F32", Qt::EditRole);
        QVERIFY(waitUntil([&] { return line->text().contains("without rounding"); }));
        QVERIFY(driver.click("addToChanges") && waitUntil([&] { return driver.current()->hasUnsavedChanges(); }));
    }
};

WEIGHTSMITH_TEST(CompareTest)
#include "compare_test.moc"
