#include "core/edit/cast/voice.h"
#include "tests/driver/window_driver.h"
#include "tests/support/audit_draft.h"
#include "tests/ui/tiny_model.h"
#include "ui/dialogs/plan_dialog.h"

#include <QUndoView>

using namespace ws;
using namespace ws::test;

namespace {

constexpr auto upName = "blk.0.ffn_up.weight";

/// A window with the tiny model open, whose weights are 1.
struct Desk {
    /// Opens the dialog that adds 1 to a matrix.
    bool offerDelta() {
        const QString path = box.path("delta.safetensors");
        if (!QFile::exists(path))
            box.safetensors("delta.safetensors",
                            {filled(upName, {8, 32}, 1), filled(std::string(deltaMarkerName), {1}, 1)});
        return driver.dropFiles({path}, driver.centreOf(*driver.current())) && driver.await<PlanDialog>();
    }

    bool accept() {
        const SnapshotPtr before = driver.current()->snapshot();
        for (QCheckBox* answer : driver.window.findChildren<QCheckBox*>("answer"))
            answer->setChecked(true);
        return driver.click("addToChanges") && waitUntil([&] {
                   return driver.current()->snapshot() != before && !driver.window.findChild<PlanDialog*>();
               });
    }

    bool addOne() { return offerDelta() && accept(); }

    bool exportAs(const QString& name, const Conversion& conversion = {}) {
        const bool replaces = QFile::exists(box.path(name));
        driver.window.exports().notice()->hide();
        driver.window.exports().exportTo(driver.current(), box.path(name), conversion);
        return (!replaces || !driver.answer(QMessageBox::Yes).isEmpty()) && driver.awaitExport();
    }

    bool awaitSummary(const QString& start) {
        return waitUntil([&] { return driver.await<ElidedLabel>("compareSummary")->text().startsWith(start); });
    }

    QString comparisonTitle() {
        return driver.await<ElidedLabel>("compareTitle")->text() + " | " +
               driver.await<QPushButton>("reference")->text();
    }

    /// Those that are in view, inside `parent`.
    static QStringList textsIn(const QWidget& parent) {
        QStringList texts;
        for (const QLabel* label : parent.findChildren<QLabel*>()) {
            if (label->isVisible())
                texts << label->text();
        }
        return texts;
    }

    bool awaitVerdict(const QString& verdict) {
        return waitUntil([&] {
            const auto* label = driver.window.findChild<QLabel*>("verdict");
            return label && label->text() == verdict;
        });
    }

    QString savedReport(const QString& name) {
        const bool isSaved = driver.click("saveReport") && driver.saveAs(box.path(name)) &&
                             waitUntil([&] { return QFile::exists(box.path(name)); });
        return isSaved ? QString::fromStdString(box.read(name)) : QString();
    }

    Sandbox box;
    WindowDriver driver;
    Document* source = driver.open(tinyModel(box));
};

float weightIn(const Model& model) {
    return valuesOf(model, upName).value(0);
}

} // namespace

/// An entry shows its file, and whatever differs from that is marked wherever it appears.
class PendingTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aWholeExportTakesTheChangesToAnEntryOfItsOwn() {
        Desk desk;
        QVERIFY(desk.addOne() && desk.addOne() && desk.exportAs("out.gguf"));
        const Document* result = desk.driver.current();
        QCOMPARE(result->model().path, desk.box.path("out.gguf"));
        QCOMPARE(weightIn(result->model()), 3);
        QCOMPARE(weightIn(desk.source->model()), 1);
        QVERIFY(!result->hasUnsavedChanges() && !desk.source->hasUnsavedChanges());

        desk.driver.window.workspace().setCurrent(desk.source);
        QVERIFY(desk.driver.trigger("redo"));
        QCOMPARE(weightIn(desk.source->model()), 3);
        QCOMPARE(desk.source->changes().size(), 2);
        QVERIFY(waitUntil([&] {
            return !Desk::textsIn(*desk.driver.window.exports().notice()).join(' ').contains("no longer pending");
        }));
        QVERIFY(desk.driver.trigger("undo") && desk.driver.trigger("undo") && desk.driver.trigger("redo"));
        QCOMPARE(weightIn(desk.source->model()), 2);
    }

    void aDeltaIsNotAddedOnTopOfOneThatWasExported() {
        Desk desk;
        for (const char* name : {"first.gguf", "second.gguf"}) {
            desk.driver.window.workspace().setCurrent(desk.source);
            QVERIFY(desk.addOne() && desk.exportAs(name));
            QCOMPARE(weightIn(opened(desk.box.path(name))), 2);
        }
    }

    void anExportThatRoundsTheChangeAwayAsksFirst() {
        Desk desk;
        desk.box.safetensors("delta.safetensors",
                             {filled(upName, {8, 32}, 0.001F), filled(std::string(deltaMarkerName), {1}, 1)});
        QVERIFY(desk.addOne());
        desk.driver.window.exports().exportTo(desk.source, desk.box.path("out.gguf"),
                                              {.type = types::bf16, .keepsVectors = true});
        VERIFY_SAYS(desk.driver.answer(QMessageBox::Cancel), "of the change survives in BF16");
        QVERIFY(!QFile::exists(desk.box.path("out.gguf")));
        QVERIFY(desk.exportAs("out.gguf", {.type = types::f32}));
    }

    void afterAnyOtherExportTheChangesStayMarked() {
        Desk desk;
        QVERIFY(desk.addOne() && desk.exportAs("part.gguf", {.tensors = {upName}}));
        QCOMPARE(desk.driver.window.workspace().documents(), std::vector{desk.source});
        VERIFY_SAYS(desk.driver.window.windowTitle(), "•");
        VERIFY_SAYS(Desk::textsIn(*desk.driver.window.exports().notice()), "still pending");

        // The other format has no place for a GGUF's keys, nor for changes to them.
        QVERIFY(desk.exportAs("other.safetensors"));
        QCOMPARE(desk.driver.current()->model().format, Format::Safetensors);
        QCOMPARE(desk.source->changes().size(), 1);
    }

    void anExportOverItsSourceLeavesOneEntryThatShowsTheFile() {
        Desk desk;
        for (const float weight : {2.0F, 3.0F}) {
            QVERIFY(desk.addOne() && desk.exportAs("model.gguf"));
            QCOMPARE(desk.driver.window.workspace().documents(), std::vector{desk.source});
            QCOMPARE(weightIn(*desk.source->original()), weight);
            QCOMPARE(desk.source->snapshot()->model, desk.source->original());
        }
        // A change to the model that was replaced, which no step leads away from.
        QVERIFY(desk.driver.trigger("undo") && desk.addOne() && desk.addOne());
        QCOMPARE(desk.source->changes().size(), 4);
        QVERIFY(desk.exportAs("out.gguf"));
        QCOMPARE(weightIn(desk.driver.current()->model()), 4);
        QCOMPARE(weightIn(desk.source->model()), 3);
        QVERIFY(!desk.source->hasUnsavedChanges());
        desk.source->redo();
        QCOMPARE(weightIn(desk.source->model()), 4);
    }

    void aConversionOverItsSourceCanBeUndone() {
        Desk desk;
        QVERIFY(desk.addOne() && desk.exportAs("model.gguf", {.type = types::bf16, .keepsVectors = true}));
        QCOMPARE(typeOf(desk.source->model(), "token_embd.weight"), "BF16");
        QVERIFY(!desk.source->hasUnsavedChanges() && desk.driver.trigger("undo"));
        QCOMPARE(typeOf(desk.source->model(), "token_embd.weight"), "F32");
        QCOMPARE(weightIn(desk.source->model()), 2);
        QVERIFY(desk.source->hasUnsavedChanges());
    }

    void anExportOverAnotherEntryBringsItUpToDate() {
        Desk desk;
        Workspace& workspace = desk.driver.window.workspace();
        Document* other = desk.driver.open(tinyModel(desk.box, "other.gguf"));
        workspace.setCurrent(desk.source);
        QVERIFY(desk.addOne() && desk.exportAs("other.gguf"));
        QCOMPARE(desk.driver.current(), other);
        QCOMPARE(weightIn(other->model()), 2);

        // Its own changes are in no file, so they stay, and the result gets another entry.
        QVERIFY(desk.addOne());
        workspace.setCurrent(desk.source);
        QVERIFY(desk.exportAs("other.gguf"));
        QCOMPARE(workspace.documents().size(), 3U);
        QCOMPARE(weightIn(desk.driver.current()->model()), 1);
        QCOMPARE(weightIn(other->model()), 3);
        QCOMPARE(weightIn(*other->original()), 1);
        VERIFY_SAYS(other->changes(), "replaced on disk", "delta");
    }

    void theStatusBarOpensTheListOfChanges() {
        Desk desk;
        QCOMPARE(desk.driver.window.pendingChanges().text(), "No pending changes");
        QVERIFY(desk.addOne() && desk.addOne());
        VERIFY_SAYS(desk.driver.window.pendingChanges().text(), "2 pending changes");
        QVERIFY(desk.driver.click("pendingChanges"));
        auto* list = desk.driver.await<QUndoView>("changeList");
        QCOMPARE(list->model()->rowCount(), 3);
        QCOMPARE(list->model()->index(2, 0).data(), desk.source->changes().back());
        QTest::keyClick(list, Qt::Key_Up);
        QCOMPARE(weightIn(desk.source->model()), 2);
    }

    void aPlanSaysWhenItsTensorsCarryAChange() {
        Desk desk;
        const auto warns = [&] {
            return Desk::textsIn(*desk.driver.await<PlanDialog>()).join('\n').contains("already carries a pending");
        };
        QVERIFY(desk.offerDelta() && !warns() && desk.accept());
        QVERIFY(desk.offerDelta() && warns() && desk.accept());
        for (const char* command : {"quantize", "renameByPattern"}) {
            QVERIFY(desk.driver.trigger(command));
            if (auto* pattern = desk.driver.window.findChild<QLineEdit*>("findName"))
                pattern->setText("ffn_");
            QVERIFY(waitUntil(warns));
            desk.driver.await<PlanDialog>()->reject();
            QVERIFY(waitUntil([&] { return !desk.driver.window.findChild<PlanDialog*>(); }));
        }
    }

    void aQuantizedResultDiffersFromItsSource() {
        Desk desk;
        QVERIFY(desk.driver.trigger("quantize") && desk.accept() && desk.exportAs("small.gguf"));
        QVERIFY(desk.driver.click("compareResult"));
        QCOMPARE(desk.comparisonTitle(), "small.gguf | model.gguf");
        const Comparison& comparison = desk.driver.current()->comparison();
        QCOMPARE(comparison.reference(), desk.source->original());
        QCOMPARE(typeOf(*comparison.reference(), upName), "F16");
        QVERIFY(typeOf(*comparison.model(), upName) != "F16");
    }

    void aComparisonFollowsBothSidesAndNamesTheirChanges() {
        Desk desk;
        Workspace& workspace = desk.driver.window.workspace();
        Document* twin = desk.driver.open(tinyModel(desk.box, "twin.gguf"));
        QVERIFY(desk.driver.pick("compareWith", "model.gguf") && desk.awaitSummary("6 identical"));
        QVERIFY(!desk.driver.window.findChild<ComparePage*>()->findChild<QCheckBox*>("asOnDisk")->isVisible());

        workspace.setCurrent(desk.source);
        QVERIFY(desk.addOne());
        workspace.setCurrent(twin);
        QVERIFY(desk.awaitSummary("5 identical, 1 different"));
        QCOMPARE(desk.comparisonTitle(), "twin.gguf | model.gguf with pending changes");
        const auto* table = desk.driver.await<DataTable>("pairs");
        VERIFY_SAYS(table->csv().finish(), "Tensor (with pending changes),");

        QVERIFY(desk.addOne() && desk.addOne() && desk.awaitSummary("5 identical, 1 different"));
        QCOMPARE(desk.comparisonTitle(), "twin.gguf with pending changes | model.gguf with pending changes");
        QVERIFY(desk.driver.click("asOnDisk") && desk.awaitSummary("6 identical"));
        QCOMPARE(desk.comparisonTitle(), "twin.gguf as on disk | model.gguf as on disk");
        QVERIFY(!table->csv().finish().contains("pending"));
        QVERIFY(desk.driver.click("asOnDisk"));

        workspace.close(desk.source);
        QCOMPARE(desk.comparisonTitle(), "twin.gguf with pending changes | model.gguf");
    }

    void aComparisonDoesNotOutliveItsFiles() {
        Desk desk;
        desk.driver.window.workspace().chooseReference(desk.source, tinyModel(desk.box, "twin.gguf"));
        desk.driver.window.view().showComparison();
        QVERIFY(desk.awaitSummary("6 identical"));
        QVERIFY(desk.addOne() && desk.exportAs("twin.gguf"));
        desk.driver.window.workspace().setCurrent(desk.source);
        QVERIFY(waitUntil([&] { return weightIn(*desk.source->comparison().reference()) == 2; }));
        QVERIFY(desk.awaitSummary("5 identical, 1 different"));

        desk.box.gguf("model.gguf", {filled("other", {2}, 1)});
        QVERIFY(desk.awaitSummary("Not compared"));
        QCOMPARE(desk.driver.await<DataTable>("pairs")->model()->rowCount(), 0);
    }

    void aReportSaysThatOnlyPendingChangesMakeItPass() {
        Desk desk;
        WindowDriver& driver = desk.driver;
        CheckpointDraft blind = CheckpointDraft::source();
        blind.remove("vision_tower");
        Document* folder = driver.open(blind.write(desk.box, "blind"));
        driver.window.view().showAudit();
        QVERIFY(desk.awaitVerdict("Failed"));
        const CastPlan plan = planCast(
            CastInputs::load(openedShared(CheckpointDraft::source().write(desk.box, "whole")), folder->original()),
            {.tensors = {"*vision_tower*"}, .unmatched = CastOptions::Unmatched::Add});
        QVERIFY2(plan.result, qPrintable(plan.errors.join('\n')));
        folder->change(Snapshot::of(plan.result), plan.summary);
        QVERIFY(desk.awaitVerdict("Passed"));
        QCOMPARE(driver.await<ElidedLabel>("auditTitle")->text(), "blind with pending changes");
        VERIFY_SAYS(desk.savedReport("r.md"), "## Audit of blind with pending changes");
        VERIFY_SAYS(desk.savedReport("r.html"), "<title>Audit of blind with pending changes", "<h1>blind with pending");
        VERIFY_SAYS(desk.savedReport("r.json"), "\"title\":\"Audit of blind with pending changes",
                    "\"pending_changes\":true");

        QVERIFY(driver.click("asOnDisk") && desk.awaitVerdict("Failed"));
        QCOMPARE(driver.await<ElidedLabel>("auditTitle")->text(), "blind as on disk");
        VERIFY_SAYS(desk.savedReport("disk.json"), "\"pending_changes\":false", "\"verdict\":\"fail");
        QVERIFY(driver.click("asOnDisk") && desk.awaitVerdict("Passed"));

        QVERIFY(desk.exportAs("mended") && desk.awaitVerdict("Passed"));
        driver.window.workspace().setCurrent(folder);
        QVERIFY(desk.awaitVerdict("Failed"));
        VERIFY_SAYS(desk.savedReport("after.md"), "## Audit of blind\n", "**Failed.**");
    }

    void aVerdictDoesNotOutliveTheConfig() {
        Desk desk;
        QVERIFY(desk.driver.open(CheckpointDraft::source().write(desk.box)));
        desk.driver.window.view().showAudit();
        QVERIFY(desk.awaitVerdict("Passed"));
        desk.box.write("m/config.json", "{}");
        QVERIFY(desk.awaitVerdict("Not finished"));
        QVERIFY(!desk.driver.await<QPushButton>("saveReport")->isEnabled());
    }

    void sizesAreThoseOfTheFiles() {
        Desk desk;
        const auto sizeOf = [&](const QString& name) { return formatBytes(desk.box.read(name).size()); };
        VERIFY_SAYS(desk.source->snapshot()->caption(), sizeOf("model.gguf"));
        QVERIFY(desk.offerDelta());
        const QString fused = desk.driver.await<ElidedLabel>("editSummary")->text();
        QVERIFY(desk.accept() && desk.exportAs("fused.gguf"));
        VERIFY_SAYS(fused, sizeOf("model.gguf") + " → " + sizeOf("fused.gguf"));

        QVERIFY(desk.driver.trigger("quantize"));
        const auto* summary = desk.driver.await<ElidedLabel>("editSummary");
        QVERIFY(waitUntil([&] { return summary->text().contains("→"); }));
        const QString quantized = summary->text();
        QVERIFY(desk.accept());
        const QString caption = desk.driver.current()->snapshot()->caption();
        QVERIFY(desk.exportAs("small.gguf"));
        VERIFY_SAYS(quantized, sizeOf("fused.gguf") + " → " + sizeOf("small.gguf"));
        VERIFY_SAYS(caption, sizeOf("small.gguf"));
    }
};

WEIGHTSMITH_TEST(PendingTest)
#include "pending_test.moc"
