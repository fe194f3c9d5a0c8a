#include "tests/driver/window_driver.h"
#include "tests/support/checks.h"
#include "ui/charts/save_picture.h"
#include "ui/style/heat_colours.h"

#include <QClipboard>

using namespace ws;
using namespace ws::test;

namespace {

QString textsIn(const QWidget& widget) {
    QStringList texts;
    for (const QLabel* label : widget.findChildren<QLabel*>()) {
        if (label->isVisible())
            texts << label->text();
    }
    return texts.join('\n');
}

/// Ones, with 9 in the last place.
RawTensor withOutlier(const std::string& name, const Dimensions& shape, qsizetype count) {
    Floats values(count, 1);
    values.back() = 9;
    return floats(name, shape, values);
}

} // namespace

class InspectorTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void showsASampleAndThenTheExactFigures() {
        const Sandbox box;
        WindowDriver driver;
        QVERIFY(driver.open(box.gguf("m.gguf", {withOutlier("x", {1100, 512}, 1100L * 512)})));
        QVERIFY(driver.inspect("x", "Values"));
        const auto* maximum = driver.await<QLabel>("Maximum");
        QVERIFY(driver.awaitExact());
        QCOMPARE(maximum->text(), "9");
        const auto& curve = driver.await<HistogramChart>()->curves().front();
        QVERIFY(!curve.isSample && curve.histogram.total() == 1100UL * 512);

        RefinementLine line;
        QStringList seen;
        line.refine(
            {}, 10, [](Extent extent, const Job&) { return ValueStats{.isSample = extent == Extent::Sample}; },
            [&](const Result<ValueStats>&) { seen << line.text(); });
        QVERIFY(waitUntil([&] { return seen.size() == 2; }));
        VERIFY_SAYS(seen[0], "sample");
        VERIFY_SAYS(seen[1], "Exact");
    }

    void selectingAnotherTensorStopsTheWork() {
        const Sandbox box;
        // Far more than a test could read, and no room on the disk.
        const QString path =
            box.write("m.safetensors",
                      safetensorsWithHeader(
                          R"({"small":{"dtype":"F32","shape":[1],"data_offsets":[0,4]},)"
                          R"("vast":{"dtype":"F16","shape":[1073741824,1024],"data_offsets":[4,2199023255556]}})",
                          littleEndian(7.0F)));
        box.extend("m.safetensors", 1LL << 41);
        WindowDriver driver;
        QVERIFY(driver.open(path));
        for (const char* tab : {"Error", "Map", "Values"}) {
            QVERIFY(driver.inspect("vast", tab));
            QVERIFY(waitUntil([&] { return driver.await<RefinementLine>()->text().contains("sample"); }));
        }
        QCOMPARE(driver.await<QLabel>("Zeros")->text(), "≈100%");
        auto* numbers = driver.await<NumberGrid>();
        QTest::keyClick(numbers, Qt::Key_End, Qt::ControlModifier);
        QVERIFY(waitUntil([&] { return numbers->visibleText(',').contains("\n1073741823,0"); }));

        QVERIFY(driver.inspect("small", "Values") && driver.awaitExact());
        QVERIFY(waitUntil([] { return jobPool().activeThreadCount() == 0; }));
        QCOMPARE(driver.await<QLabel>("Mean")->text(), "7");
    }

    void theMapLeadsToAnOutlierOfAnExpert() {
        const Sandbox box;
        WindowDriver driver;
        QVERIFY(driver.open(box.gguf("m.gguf", {withOutlier("x", {2, 600, 320}, 2L * 600 * 320)})));
        QVERIFY(driver.inspect("x", "Map") && driver.awaitExact());
        auto* view = driver.await<HeatMapView>();
        QCOMPARE(std::ranges::max(view->map().cells), 1.0F);
        driver.await<QSpinBox>()->setValue(1);
        QVERIFY(driver.awaitExact());
        const QPoint corner = view->plotRect().bottomRight().toPoint() - QPoint(2, 2);
        const QImage picture = QImage::fromData(renderPicture(*view, false));
        QCOMPARE(picture.pixel(corner * 2 + QPoint(0, picture.height() - 2 * view->height())), heatColour(1));

        QTest::keyClick(view, Qt::Key_Plus);
        QVERIFY(waitUntil([&] { return view->map().region == Region{1, 150, 10, 300, 300}; }));
        QTest::keyClick(view, Qt::Key_0);
        QVERIFY(waitUntil([&] { return view->map().region.rows == 600; }));
        QTest::mouseDClick(view, Qt::LeftButton, {}, corner);
        auto* numbers = driver.await<NumberGrid>();
        QVERIFY(waitUntil([&] { return numbers->visibleText(',').endsWith(",1,9\n"); }));
        numbers->actions().front()->trigger();
        QCOMPARE(QApplication::clipboard()->text(), "9");
    }

    void overlaysTheChosenTypes() {
        const Sandbox box;
        WindowDriver driver;
        QVERIFY(driver.open(box.gguf("m.gguf", {ramp("x", {4, 256}), ramp("short", {4, 32})})));
        QVERIFY(driver.inspect("x", "Error") && driver.awaitExact());
        const auto* table = driver.await<DataTable>("errorFigures");
        VERIFY_SAYS(table->csv().finish(), ",Q6_K,Q4_K\r\nRel. RMSE,0.", "Size,840,576");
        auto* bits = driver.await<BitsChart>();
        QCOMPARE(bits->dots().size(), 28U);
        const auto dot = std::ranges::find(bits->dots(), "Q1_0", &BitsChart::Dot::name);
        QTest::mouseClick(bits->viewport(), Qt::LeftButton, {}, bits->centreOf(*dot).toPoint());
        QVERIFY(driver.pick("errorTypes", "Q6_K"));
        VERIFY_SAYS(table->csv().finish(), ",Q4_K,Q1_0\r\n");
        auto* histograms = driver.await<HistogramChart>();
        QCOMPARE(histograms->chart()->series().size(), 2);
        VERIFY_SAYS(QString::fromUtf8(renderPicture(*histograms, true)), "Q1_0", "Error", "Share");
        VERIFY_SAYS(QString::fromUtf8(renderPicture(*bits, true)), "Q1_0", "Bits per weight");

        QVERIFY(driver.inspect("short", "Error") && driver.awaitExact());
        VERIFY_SAYS(table->csv().finish(), ",Q5_0,Q4_0\r\n");
    }

    void aQuantizedTensorAsksForAReference() {
        const Sandbox box;
        const QString source = box.gguf("source.gguf", {ramp("x.weight", {4, 32})});
        exported(opened(source), box.path("q.gguf"), {.type = findType("Q4_0")});
        WindowDriver driver;
        QVERIFY(driver.open(source) && driver.open(box.path("q.gguf")));
        QVERIFY(driver.inspect("x.weight", "Error"));
        VERIFY_SAYS(textsIn(*driver.await<ReferencePrompt>()), "cannot reveal its own error");

        QVERIFY(driver.pick("chooseReference", "source.gguf"));
        const auto* table = driver.await<DataTable>("errorFigures");
        QVERIFY(driver.awaitExact() && driver.pick("errorTypes", "Q4_0"));
        // Trying its own type on the reference gives its own error again.
        const QStringList figures = table->csv().finish().split("\r\n")[1].split(',');
        QVERIFY(figures.size() == 3 && figures[1] == figures[2] && figures[1].toDouble() > 0.01);
    }

    void oddTensorsAreExplained_data() {
        addRows<std::pair<RawTensor, QString>>({
            {"empty", {ramp("x", {0, 32}), "no values"}},
            {"NaN", {filled("x", {2, 32}, std::nanf("")), "NaN"}},
            {"integers", {{"x", {1}, "I32", littleEndian(5)}, "not weights"}},
            {"undecodable", {{"x", {1}, "C64", std::string(8, 0)}, "cannot be shown"}},
        });
    }

    void oddTensorsAreExplained() {
        using Row = std::pair<RawTensor, QString>;
        QFETCH(const Row, row);
        const Sandbox box;
        WindowDriver driver;
        QVERIFY(driver.open(box.safetensors("m.safetensors", {row.first})));
        for (const char* tab : {"Values", "Map", "Error"}) {
            QVERIFY(driver.inspect("x", tab));
            QVERIFY(waitUntil([] { return jobPool().activeThreadCount() == 0; }));
            QVERIFY(!driver.window.grab().isNull());
        }
        QVERIFY(waitUntil([&] { return textsIn(*driver.await<Inspector>()).contains(row.second); }));
    }

    void aChangedFileGivesNoFigures() {
        const Sandbox box;
        WindowDriver driver;
        QVERIFY(driver.open(box.gguf("m.gguf", {ramp("x", {4})})));
        box.extend("m.gguf", 32);
        QVERIFY(driver.inspect("x", "Values"));
        QVERIFY(waitUntil([&] { return driver.await<HistogramChart>()->accessibleDescription().contains("m.gguf"); }));
        QCOMPARE(driver.await<QLabel>("Mean")->text(), "");
    }

    void ticksAreRoundAtAnyMagnitude() {
        const auto labelsOf = [](const Scale& scale, int most) {
            QStringList labels;
            for (const Tick& tick : scale.ticks(most))
                labels << tick.label;
            return labels.join(' ');
        };
        QCOMPARE(labelsOf({-0.25, 0.35}, 4), "-0.2 0 0.2");
        QCOMPARE(labelsOf({-1.1e-20, 1.1e-20}, 3), "-1e-20 0 1e-20");
        QCOMPARE(labelsOf({0, 1.1, false, Scale::Unit::Count}, 7), "0 1");
        QCOMPARE(labelsOf({0.4, 3e6, true, Scale::Unit::Count}, 4), "1 100 10k 1M");
        QCOMPARE(labelsOf({0.015, 0.12, true, Scale::Unit::Share}, 3), "2% 5% 10%");
    }
};

WEIGHTSMITH_TEST(InspectorTest)
#include "inspector_test.moc"
