#include "tests/driver/window_driver.h"
#include "tests/support/audit_draft.h"
#include "ui/charts/save_picture.h"

#include <QPlainTextEdit>
#include <QToolTip>

using namespace ws;
using namespace ws::test;

namespace {

/// The diagrams in view, once there are `count` and the first says `piece`.
QList<DiagramView*> awaitDiagrams(const WindowDriver& driver, const QString& piece, qsizetype count = 1) {
    QList<DiagramView*> views;
    const bool hasCome = waitUntil([&] {
        // A page that has just been made is laid out, and may be made again, by the events that are waiting.
        QTest::qWait(20);
        views = driver.window.findChildren<DiagramView*>();
        views.removeIf([](const DiagramView* view) { return !view->isVisible(); });
        return views.size() == count && views.front()->accessibleDescription().contains(piece);
    });
    return hasCome ? views : QList<DiagramView*>();
}

void clickOn(DiagramView& view, const diagram::Part& part) {
    const QRectF rect = view.rectOf(part);
    QTest::mouseClick(&view, Qt::LeftButton, {}, QPointF(rect.center().x(), rect.bottom() - 4).toPoint());
}

bool listsTensors(WindowDriver& driver, int count) {
    const DataTable* table = driver.await<DataTable>("tensors");
    return table && waitUntil([&] { return table->model()->rowCount() == count; });
}

CheckpointDraft withoutItsTower() {
    CheckpointDraft draft = CheckpointDraft::source();
    draft.remove("vision_tower");
    return draft;
}

} // namespace

class DiagramViewTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aClickListsABlockOrALayer() {
        const Sandbox box;
        WindowDriver driver;
        QVERIFY(driver.open(CheckpointDraft::quantized().write(box)));
        QList<DiagramView*> views = awaitDiagrams(driver, "Layers: INT8");
        QCOMPARE(views.size(), 1);
        clickOn(*views.front(), {3});
        QVERIFY(listsTensors(driver, 8));

        driver.window.view().showAudit();
        views = awaitDiagrams(driver, "Layers: Quantized to INT8");
        QCOMPARE(views.size(), 1);
        clickOn(*views.front(), {0, 1, 1});
        QVERIFY(listsTensors(driver, 2));
    }

    void theKeyboardWalksBlocksAndLayers() {
        const Sandbox box;
        WindowDriver driver;
        QVERIFY(driver.open(CheckpointDraft::source().write(box)));
        driver.window.view().showAudit();
        const QList<DiagramView*> views = awaitDiagrams(driver, "Vision tower: Preserved");
        QCOMPARE(views.size(), 1);
        using Step = std::pair<Qt::Key, QString>;
        for (const auto& [key, title] : {Step{Qt::Key_Right, "Vision tower"},
                                         {Qt::Key_Left, "Vision tower"},
                                         {Qt::Key_Down, "Vision tower, layer 0"},
                                         {Qt::Key_Right, "Vision tower, layer 1"},
                                         {Qt::Key_Right, "Vision tower, layer 1"},
                                         {Qt::Key_Up, "Vision tower"},
                                         {Qt::Key_Right, "Projector"}}) {
            QTest::keyClick(views.front(), key);
            QCOMPARE(views.front()->accessibleDescription().section('\n', 0, 0), title);
        }
        VERIFY_SAYS(QToolTip::text(), "F32: 1 tensor, 128 parameters, 512 B");
        QTest::keyClick(views.front(), Qt::Key_Return);
        QVERIFY(listsTensors(driver, 1));
    }

    void sideBySideAMissingTowerKeepsItsPlace() {
        const Sandbox box;
        WindowDriver driver;
        QVERIFY(driver.open(CheckpointDraft::source().write(box, "source")) &&
                driver.open(withoutItsTower().write(box)));
        driver.window.view().showAudit();
        QVERIFY(driver.pick("auditBeside", "source"));
        QList<DiagramView*> views = awaitDiagrams(driver, "Vision tower: Missing", 2);
        QCOMPARE(views.size(), 2);
        QCOMPARE(views[0]->mapTo(&driver.window, QPoint()).y(), views[1]->mapTo(&driver.window, QPoint()).y());
        for (size_t block = 0; block < 6; ++block)
            QCOMPARE(views[0]->rectOf({block}), views[1]->rectOf({block}));
        VERIFY_SAYS(QString::fromUtf8(renderPicture(*views[0], true)), "Vision tower", "Missing", "stroke-dasharray");

        QVERIFY(driver.pick("auditReference", "source"));
        QVERIFY(waitUntil([&] { return !driver.current()->audit().isPartial(); }));
        QVERIFY(driver.pick("auditBeside", "source"));
        views = awaitDiagrams(driver, "Vision tower: Missing");
        QCOMPARE(views.size(), 1);
        clickOn(*views.front(), {0});
        QPlainTextEdit* names = driver.await<QPlainTextEdit>("absentTensors");
        QVERIFY(names);
        VERIFY_SAYS(names->toPlainText(), "4 tensors are missing", "encoder.layers.1.mlp.fc1.weight");
        QTest::keyClick(names, Qt::Key_Escape);
        QVERIFY(!QApplication::activePopupWidget());
    }

    void aTowerInAProjectorFileLeadsThere() {
        const Sandbox box;
        box.gguf("mmproj-m.gguf", {ramp("mm.0.weight", {32, 2})}, architectureKeys("clip"));
        WindowDriver driver;
        QVERIFY(driver.open(box.gguf("m.gguf", {ramp("token_embd.weight", {2, 32})}, architectureKeys("llama"))));
        const QList<DiagramView*> views = awaitDiagrams(driver, "Projector: F32");
        QCOMPARE(views.size(), 1);
        clickOn(*views.front(), {0});
        QVERIFY(listsTensors(driver, 1));
        QCOMPARE(driver.current()->model().label(), "mmproj-m.gguf");
    }

    void overviewsProblemsAreTheAudits() {
        const Sandbox box;
        CheckpointDraft damaged = CheckpointDraft::quantized();
        damaged.quantize("vision_tower");
        damaged.changeIgnored("vision_tower");
        WindowDriver driver;
        const auto counts = [&](const QString& text) {
            const ElidedLabel* count = driver.await<ElidedLabel>("problemCount");
            return count && waitUntil([&] { return count->text() == text; });
        };
        QVERIFY(driver.open(damaged.write(box)) && counts("1"));
        VERIFY_SAYS(driver.await<MessageList>()->findChild<QLabel*>()->text(), "Vision tower: quantized to INT8");
        QVERIFY(driver.click("goToAudit") && driver.pick("allowQuantized", "Quantized vision"));
        driver.window.view().setCurrentIndex(0);
        QVERIFY(counts("None"));

        QVERIFY(driver.open(withoutItsTower().write(box, "blind")) && counts("1"));
        QCOMPARE(awaitDiagrams(driver, "Vision tower: Missing").size(), 1);
    }
};

WEIGHTSMITH_TEST(DiagramViewTest)
#include "diagram_view_test.moc"
