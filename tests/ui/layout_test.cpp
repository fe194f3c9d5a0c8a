#include "core/base/grouped_messages.h"
#include "tests/driver/window_driver.h"
#include "tests/support/checks.h"
#include "tests/ui/tiny_model.h"
#include "ui/charts/family_chart.h"
#include "ui/shell/drop_overlay.h"
#include "ui/style/plain_text.h"
#include "ui/widgets/prompts.h"

#include <QGraphicsTextItem>

using namespace ws;
using namespace ws::test;

namespace {

RawTensors manyLayers(const std::string& prefix, const std::string& suffix, const Dimensions& shape) {
    constexpr int layers = 60;
    RawTensors tensors;
    tensors.reserve(layers);
    for (int layer = 0; layer < layers; ++layer)
        tensors.push_back(filled(std::string(prefix).append(std::to_string(layer)).append(suffix), shape, 1));
    return tensors;
}

} // namespace

class LayoutTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void dropZonesKeepTheirPlacesOnEveryPage() {
        const Sandbox box;
        WindowDriver driver;
        QVERIFY(driver.open(tinyModel(box)));
        QMimeData file;
        file.setUrls({QUrl::fromLocalFile(tinyModel(box, "other.gguf"))});
        ModelView& view = driver.window.view();
        std::vector<QMap<QString, QRect>> places;
        for (int page = 0; page < view.count(); ++page) {
            view.setCurrentIndex(page);
            QVERIFY(driver.hover(file, driver.pagesCentre()));
            places.emplace_back();
            for (const auto& zone : static_cast<DropOverlay*>(driver.await<QWidget>("dropOverlay"))->picture().zones)
                places.back()[zone.title] = zone.rect;
            QCOMPARE(places.back().size(), 3);
            QCOMPARE(places.back(), places.front());
        }
    }

    void aNoticeGivesACountAndFoldsItsNames() {
        GroupedMessages grouped;
        for (const RawTensor& tensor : manyLayers("blk.", ".ffn_up.weight", {1}))
            grouped.add("These fall back to Q5_0", tensor.name);
        WindowDriver driver;
        Banner& notice = *driver.window.exports().notice();
        notice.present(Message::Kind::Success, "Exported.", grouped.messages());
        const auto* label = notice.findChild<MessageList*>()->findChild<QLabel*>();
        QCOMPARE(label->text(), "These fall back to Q5_0: 60 tensors.");
        QVERIFY(driver.click("showNames"));
        QCOMPARE(label->text(), grouped.messages().front());
    }

    void aLongNameLosesItsPrefixAndKeepsItsLayer() {
        const QFontMetrics metrics(QApplication::font());
        const QString name = "model.language_model.layers.17.self_attn.q_proj.weight";
        for (const QString& shown : {name, QString("…layers.17.self_attn.q_proj.weight"),
                                     QString("…17.self_attn.q_proj.weight"), QString("…17.self_attn.q_proj…")})
            QCOMPARE(elidedName(name, metrics, metrics.horizontalAdvance(shown) + 2), shown);
        QCOMPARE(elidedName("vision_tower.patch_embedding.weight", metrics,
                            metrics.horizontalAdvance("…er.patch_embedding.weight")),
                 "…patch_embedding.weight");
    }

    void noDialogOutgrowsASmallScreen() {
        const Sandbox box;
        WindowDriver driver;
        const QString name = QString("a-long-name-").repeated(12);
        const std::string prefix = QString("a_long_module.").repeated(3).toStdString() + "blk.";
        QVERIFY(driver.open(
            box.gguf(name + ".gguf", manyLayers(prefix, ".ffn_up.weight", {2, 32}), architectureKeys("llama"))));
        const QString misfit = box.gguf(name + "2.gguf", manyLayers(prefix, ".odd.weight", {3, 32}));
        QString outgrown;
        const auto measure = [&](const QString& what) {
            auto* dialog = driver.await<QDialog>();
            QVERIFY(dialog && waitUntil([] { return jobPool().activeThreadCount() == 0; }));
            QTest::qWait(20);
            // Its title bar needs room too.
            const QSize size = dialog->size().expandedTo(dialog->minimumSize());
            if (size.width() > 1280 || size.height() > 690)
                outgrown += msg("%1 is %2×%3. ", what, size.width(), size.height());
            dialog->reject();
            QCoreApplication::processEvents(); // lets its flow end
        };
        for (const char* command : {"quantize", "split", "renameByPattern", "extract", "editTemplate", "history",
                                    "exportWithOptions", "openAddress", "export", "about"}) {
            QVERIFY(driver.trigger(command));
            measure(command);
        }
        driver.window.cast({.target = driver.current(), .voicePath = misfit, .tensors = {"*"}});
        measure("cast");
        QVERIFY(driver.pick("addTensors", "A &file") && driver.saveAs(misfit));
        measure("add");
        showError(&driver.window, "Error", QString("A fault.\n").repeated(150));
        measure("error");
        QCOMPARE(outgrown, "");
    }

    void theOverviewLabelsItsAxesForASmallPack() {
        const Sandbox box;
        WindowDriver driver;
        QVERIFY(driver.open(
            box.safetensors("pack.safetensors", manyLayers("model.layers.", ".self_attn.q_proj.weight", {8, 576}))));
        auto* chart = driver.await<FamilyChart>();
        QTest::qWait(20);
        QStringList labels;
        for (const QGraphicsItem* item : chart->scene()->items()) {
            if (const auto* text = dynamic_cast<const QGraphicsTextItem*>(item); text && text->isVisible())
                labels << text->toPlainText();
        }
        VERIFY_SAYS(labels, "Family", "Size (MiB)", "0.4");
        QCOMPARE(labels.filter("...") + labels.filter("…"), QStringList());
    }
};

WEIGHTSMITH_TEST(LayoutTest)
#include "layout_test.moc"
