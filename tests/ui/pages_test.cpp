#include "tests/driver/window_driver.h"
#include "tests/support/checks.h"
#include "tests/support/packed_examples.h"
#include "tests/ui/tiny_model.h"
#include "ui/charts/save_picture.h"
#include "ui/style/type_colours.h"
#include "ui/widgets/data_table.h"

#include <QAbstractItemModelTester>
#include <QBarSet>
#include <QHeaderView>
#include <QHorizontalStackedBarSeries>
#include <QSignalSpy>

#include <QScrollBar>

using namespace ws;
using namespace ws::test;

namespace {

QStringList rowsOf(const QAbstractItemModel& model, const QModelIndex& parent = {}) {
    QStringList names;
    for (int row = 0; row < model.rowCount(parent); ++row)
        names << model.index(row, 0, parent).data().toString();
    return names;
}

bool awaitRows(const QTreeView& table, const QStringList& names) {
    return waitUntil([&] { return rowsOf(*table.model()) == names; });
}

} // namespace

class PagesTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void opensTheSamples() {
        WindowDriver driver;
        driver.window.resize(1280, 660);
        QVERIFY(driver.trigger("samples"));
        const std::vector<Document*>& documents = driver.window.workspace().documents();
        QVERIFY(waitUntil([&] { return documents.size() == 7; }));
        QCOMPARE(driver.current()->title(), "synthetic-llama-Q4_K_M");
        QCOMPARE(
            std::ranges::count_if(documents, [](const Document* document) { return document->snapshot()->isVoice; }),
            3);
        QVERIFY(waitUntil([&] { return driver.window.sidebar().verticalScrollBar()->maximum() == 0; }));

        QTest::mouseClick(driver.window.sidebar().viewport(), Qt::LeftButton, {},
                          driver.window.sidebar().rectOf(*documents[3]).center());
        QCOMPARE(driver.current(), documents[3]);
        QCOMPARE(driver.open(documents[0]->model().path), documents[0]);
        QCOMPARE(documents.size(), 7U);
    }

    void opensAPackedWeightToItsParts() {
        const Sandbox box;
        const PackedExample example = packedExample("NVFP4");
        WindowDriver driver;
        QVERIFY(driver.open(box.folder("m", example.config, example.parts)));
        QTreeView* table = driver.showTensors();
        const QAbstractItemModel& model = *table->model();
        const QAbstractItemModelTester tester(table->model());
        const TensorsPage& page = driver.window.view().tensorsPage();
        for (const bool isTree : {false, true}) {
            QSignalSpy resets(&model, &QAbstractItemModel::modelReset);
            QVERIFY(!isTree || (driver.click("treeToggle") && waitUntil([&] { return !resets.isEmpty(); })));
            QCOMPARE(rowsOf(model), QStringList{"up.weight"});
            const QModelIndex weight = model.index(0, 0);
            QCOMPARE(weight.siblingAtColumn(TypeColumn).data(ExportRole), "NVFP4");
            QCOMPARE(weight.siblingAtColumn(ShapeColumn).data(), "32 × 64");
            QCOMPARE(weight.siblingAtColumn(SizeColumn).data(ExportRole), "1160");
            QVERIFY(table->rootIsDecorated() && !table->isExpanded(weight));

            table->setCurrentIndex(weight);
            QTest::keyClick(table, Qt::Key_Right);
            QVERIFY(table->isExpanded(weight));
            QCOMPARE(rowsOf(model, weight),
                     (QStringList{"weight_packed", "weight_scale", "weight_global_scale", "input_global_scale"}));
            QCOMPARE(model.index(1, TypeColumn, weight).data(ExportRole), "F8_E4M3");
            QCOMPARE(model.index(1, ShapeColumn, weight).data(), "32 × 4");
            table->setCurrentIndex(model.index(1, 0, weight));
            QCOMPARE(page.selectedNames(), std::vector<std::string>{"up.weight"});
        }
        QVERIFY(driver.inspect("up.weight", "Values"));
        QVERIFY(driver.awaitExact());
        for (const auto& [title, each] : packedExamples())
            QVERIFY2(typeColour(opened(box.folder(title, each.config, each.parts)).tensors.front()->storedType()) !=
                         typeColour(ggmlType(999)),
                     title);
    }

    void filtersSortsAndGroupsTensors() {
        const Sandbox box;
        WindowDriver driver;
        QVERIFY(driver.open(box.gguf("m.gguf", {ramp("blk.10.a.weight", {2}), ramp("blk.2.a.weight", {300}),
                                                ramp("blk.2.b.weight", {40}), ramp("z", {1})})));
        QTreeView* table = driver.showTensors();
        const QAbstractItemModelTester tester(table->model());
        table->setCurrentIndex(table->model()->index(1, 0));

        table->header()->setSortIndicator(NameColumn, Qt::AscendingOrder);
        QVERIFY(awaitRows(*table, {"blk.2.a.weight", "blk.2.b.weight", "blk.10.a.weight", "z"}));
        table->header()->setSortIndicator(SizeColumn, Qt::AscendingOrder);
        QVERIFY(awaitRows(*table, {"z", "blk.10.a.weight", "blk.2.b.weight", "blk.2.a.weight"}));
        QCOMPARE(driver.window.view().tensorsPage().selectedNames(), std::vector<std::string>{"blk.2.a.weight"});

        QTest::keyClicks(driver.await<QLineEdit>("tensorFilter"), ".A.");
        QVERIFY(awaitRows(*table, {"blk.10.a.weight", "blk.2.a.weight"}));
        QVERIFY(driver.click("treeToggle"));
        QVERIFY(awaitRows(*table, {"blk"}));
        const QModelIndex group = table->model()->index(0, 0);
        QCOMPARE(rowsOf(*table->model(), group), (QStringList{"10", "2"}));
        table->setCurrentIndex(group);
        QCOMPARE(driver.window.view().tensorsPage().selectedNames().size(), 2U);
    }

    void theChartAndTheGridFilterTheTable() {
        const Sandbox box;
        WindowDriver driver;
        QVERIFY(driver.open(tinyModel(box)));
        const QTreeView& table = driver.window.view().tensorsPage().table();
        auto* grid = driver.await<LayerGridView>();
        const QRect cell = grid->cellRect(1, 1).toRect();
        QCOMPARE(grid->grab().toImage().pixelColor(cell.topLeft() + QPoint(2, 2)), typeColour(types::bf16));
        QTest::mouseClick(grid, Qt::LeftButton, {}, cell.center());
        QVERIFY(awaitRows(table, {"blk.1.ffn_up.weight"}) && table.isVisible());

        driver.window.view().setCurrentIndex(0);
        auto* chart = driver.await<FamilyChart>();
        auto* series = static_cast<QHorizontalStackedBarSeries*>(chart->chart()->series().front());
        QBarSet* floats = series->barSets().front();
        QCOMPARE(floats->label(), "F32");
        QCOMPARE(floats->sum(), 896.0 / 1024);
        // The lowest bar is the norms'.
        const QPoint bar = chart->mapFromScene(chart->chart()->mapToPosition({floats->at(0) / 2, 0}));
        QTest::mouseClick(chart->viewport(), Qt::LeftButton, {}, bar);
        QVERIFY(awaitRows(table, {"blk.0.attn_norm.weight", "blk.1.attn_norm.weight", "output_norm.weight"}));
    }

    void savesChartsAsPictures() {
        const Sandbox box;
        WindowDriver driver;
        QVERIFY(driver.open(tinyModel(box)));
        for (QWidget* chart :
             std::initializer_list<QWidget*>{driver.await<FamilyChart>(), driver.await<LayerGridView>()}) {
            QCOMPARE(QImage::fromData(renderPicture(*chart, false)).size(), chart->size() * 2);
            VERIFY_SAYS(QString::fromUtf8(renderPicture(*chart, true)), "<svg", ", sans-serif\"", "BF16",
                        typeColour(types::bf16).name());
        }
    }

    void showsMetadataAndArrays() {
        const Sandbox box;
        WindowDriver driver;
        QVERIFY(driver.open(tinyModel(box)));
        driver.window.view().setCurrentIndex(2);
        auto* table = driver.await<QTreeView>("metadata");
        QVERIFY(awaitRows(*table, {"general.architecture", "tokenizer.ggml.model", "tokenizer.ggml.tokens"}));
        const QAbstractItemModelTester keysTester(table->model());
        table->setCurrentIndex(table->model()->index(2, 0));
        QAbstractItemModel* items = driver.await<QTableView>()->model();
        const QAbstractItemModelTester itemsTester(items);
        QCOMPARE(rowsOf(*items), (QStringList{"a", "b", "c", "d"}));
    }

    void namesFromAFileStayText() {
        const Sandbox box;
        WindowDriver driver;
        QVERIFY(driver.open(box.gguf("m.gguf", {ramp("<b>x", {1}), ramp("=1+1", {1}), ramp("a,\"\x1B[2J", {1})})));
        auto* table = static_cast<DataTable*>(driver.showTensors());
        VERIFY_SAYS(table->model()->index(0, 0).data(Qt::ToolTipRole).toString(), "&lt;b&gt;x");
        VERIFY_SAYS(table->csv().finish(), "Name,Type,Shape", "\n'=1+1,F32,1,1,4,", "\n\"a,\"\"\\x1B[2J\",F32");

        table->setCurrentIndex(table->model()->index(0, 0));
        QCOMPARE(TableText::tabSeparated(table->selectionModel()->selection()).finish(), "<b>x\tF32\t1\t1\t4\tOther");
        const QList<QLabel*> labels = driver.await<Inspector>()->findChildren<QLabel*>();
        const auto title = std::ranges::find(labels, "<b>x", &QLabel::text);
        QVERIFY(title != labels.end());
        QCOMPARE((*title)->textFormat(), Qt::PlainText);
    }

    void aTruncatedModelCanBeBrowsed() {
        const Sandbox box;
        const std::string whole = ggufBytes(tinyTensors());
        WindowDriver driver;
        QVERIFY(driver.open(box.write("cut.gguf", whole.substr(0, whole.size() - 100))));
        VERIFY_SAYS(driver.await<MessageList>()->findChild<QLabel*>()->text(), "100 bytes", "output_norm.weight");
        QCOMPARE(driver.showTensors()->model()->rowCount(), 6);
    }

    void everyTypeHasAColourOfItsOwn() {
        QSet<QRgb> colours{typeColour(ggmlType(999)).rgb()};
        for (const TypeInfo& type : allTypes())
            colours << typeColour(&type).rgb();
        QCOMPARE(colours.size(), std::ssize(allTypes()) + 1);
    }
};

WEIGHTSMITH_TEST(PagesTest)
#include "pages_test.moc"
