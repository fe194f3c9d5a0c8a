#include "tests/driver/window_driver.h"
#include "tests/support/audit_draft.h"
#include "tests/support/web_server.h"
#include "ui/shell/drop_overlay.h"

#include <QPlainTextEdit>

using namespace ws;
using namespace ws::test;

namespace {

/// Notes the names of the pairs that a comparison has waiting whenever it reads.
class ReadingLog : public QObject {
public:
    explicit ReadingLog(const Comparison& comparison) {
        connect(&comparison, &Comparison::advanced, this, [this, &comparison] {
            for (size_t index = 0; comparison.isMeasuring() && index < comparison.results().size(); ++index) {
                if (comparison.results()[index].likeness == Likeness::Pending)
                    m_names.insert(displayText(comparison.paired()->pairs[index].name()));
            }
        });
    }

    QStringList take() {
        const std::set<QString> names = std::exchange(m_names, {});
        return {names.begin(), names.end()};
    }

private:
    std::set<QString> m_names;
};

/// The finished audit, once it is `isExpected`. Null if it never is.
const Audit* awaitAudit(Document& document, const std::function<bool(const Audit&)>& isExpected) {
    const AuditRun& run = document.audit();
    return waitUntil([&] { return !run.isPartial() && isExpected(run.shown()->audit); }) ? &run.shown()->audit
                                                                                         : nullptr;
}

const Audit* awaitTower(Document& document, const QString& start) {
    return awaitAudit(document,
                      [&](const Audit& audit) { return familyIn(audit, Family::VisionTower).startsWith(start); });
}

bool awaitTotals(Document& document, const QString& summary) {
    const Comparison& comparison = document.comparison();
    return waitUntil([&] { return comparison.isComplete() && comparison.totals().summary() == summary; });
}

QString languageGguf(const Sandbox& box, const QString& name) {
    return box.gguf(name, {ramp("token_embd.weight", {2, 32})}, architectureKeys("llama"));
}

QString projectorGguf(const Sandbox& box, const QString& name, float weight) {
    return box.gguf(name, {filled("v.blk.0.attn_q.weight", {2, 2}, weight), ramp("mm.0.weight", {32, 2})},
                    architectureKeys("clip"));
}

/// Drops a file on the zone with this title, which it has to be offered.
bool dropOnZone(WindowDriver& driver, const QString& path, const QString& title) {
    QMimeData file;
    file.setUrls({QUrl::fromLocalFile(path)});
    if (!driver.hover(file, driver.pagesCentre()))
        return false;
    const auto zones = static_cast<DropOverlay*>(driver.await<QWidget>("dropOverlay"))->picture().zones;
    const auto zone = std::ranges::find(zones, title, &DropOverlay::Zone::title);
    return zone != zones.end() && driver.drop(file, zone->rect.center());
}

} // namespace

class CompareAndAuditTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void bothSayTheSameOfEachTensorAndReadItOnce_data() {
        addRows<bool>({{"audit first", true}, {"compare first", false}});
    }

    void bothSayTheSameOfEachTensorAndReadItOnce() {
        QFETCH(const bool, row);
        const Sandbox box;
        CheckpointDraft draft = CheckpointDraft::quantized();
        draft.replace("q_proj", {4, 32}, 1.0078125F, "BF16");
        draft.replace("fc1", {4, 32}, 2);
        draft.replace("lm_head", {8, 16}, 1.01F);
        draft.remove("eh_proj");
        const QString source = CheckpointDraft::source().write(box, "source");
        WindowDriver driver;
        Document* document = driver.open(draft.write(box));
        QVERIFY(document);
        const Comparison& comparison = document->comparison();
        ReadingLog log(comparison);
        document->reference().keep(openedShared(source));
        row ? driver.window.view().showAudit() : driver.window.view().showComparison();
        QVERIFY(waitUntil([&] { return comparison.isComplete(); }));
        QCOMPARE(log.take().size(), 14);
        row ? driver.window.view().showComparison() : driver.window.view().showAudit();
        const Audit* audit = awaitTower(*document, "changed");
        QVERIFY(audit);
        QCOMPARE(log.take(), QStringList());
        QCOMPARE(comparison.totals().summary(),
                 "8 identical, 1 equal after rounding, 5 different, 1 shape differs, 1 missing");

        using Kind = Standing::Kind;
        const std::map<Likeness, Kind> kinds{{Likeness::Identical, Kind::Identical},
                                             {Likeness::Rounded, Kind::Rounded},
                                             {Likeness::Different, Kind::Differs},
                                             {Likeness::ShapeDiffers, Kind::ShapeDiffers}};
        const ReferenceCheck& inWindow = *audit->evidence.referenceCheck;
        const ReferenceCheck onCommandLine = checkAgainst(*audit->checkpoint, checkpointAt(source), {});
        for (const TensorPair& pair : comparison.paired()->pairs) {
            const PairResult& result = comparison.results()[comparison.paired()->indexOf(pair)];
            for (const ReferenceCheck* check : {&inWindow, &onCommandLine}) {
                if (!pair.tensor) {
                    QCOMPARE(check->lost.at(0).name, pair.name());
                    continue;
                }
                QCOMPARE(check->standings[pair.position].kind, kinds.at(result.likeness));
                if (result.likeness == Likeness::Different)
                    QCOMPARE(check->standings[pair.position].error.squares,
                             result.error.value_or(ErrorStats()).squares);
            }
        }
    }

    void anEditIsJudgedByReadingOnlyWhatItChanged() {
        const Sandbox box;
        CheckpointDraft draft = CheckpointDraft::quantized();
        draft.replace("fc1", {4, 32}, 2);
        const QString source = CheckpointDraft::source().write(box, "source");
        WindowDriver driver;
        Document* document = driver.open(draft.write(box));
        QVERIFY(document);
        document->reference().keep(openedShared(source));
        driver.window.view().showAudit();
        QVERIFY(awaitTower(*document, "changed"));

        ReadingLog log(document->comparison());
        const std::string name = "model.vision_tower.encoder.layers.0.mlp.fc1.weight";
        auto mended = std::make_shared<Model>(document->model());
        *std::ranges::find(mended->tensors, name, &Tensor::name) = opened(source).find(name);
        document->change(Snapshot::of(mended), "mend");
        QVERIFY(awaitTower(*document, "preserved"));
        QCOMPARE(log.take(), QStringList{displayText(name)});
        document->undoStack().undo();
        QVERIFY(awaitTower(*document, "changed"));
        QCOMPARE(log.take(), QStringList());
    }

    void aCheckpointBesideIsJudgedAgainstTheSameReference() {
        const Sandbox box;
        CheckpointDraft draft = CheckpointDraft::quantized();
        draft.replace("fc1", {4, 32}, 2);
        WindowDriver driver;
        Document* other = driver.open(draft.write(box, "bad"));
        Document* document = driver.open(CheckpointDraft::quantized().write(box));
        QVERIFY(other && document);
        document->reference().keep(openedShared(CheckpointDraft::source().write(box, "source")));
        driver.window.view().showAudit();
        QVERIFY(driver.pick("auditBeside", "bad") && awaitTower(*other, "changed") &&
                awaitTower(*document, "preserved"));
        QVERIFY(!other->comparison().chosen());
        driver.window.workspace().close(document);
        QVERIFY(awaitTower(*other, "preserved"));
    }

    void valuesOnAServerWaitUntilTheyAreAskedFor() {
        const Sandbox box;
        WebServer hub;
        const HubSettings settings(hub);
        const auto tensors = [](float tower) {
            RawTensors all{ramp("model.norm.weight", {512, 512}), filled("vision_tower.fc1.weight", {512, 512}, tower)};
            // Each of these is small enough for any page to fetch.
            for (int layer = 0; layer < 8; ++layer)
                all.push_back(ramp("model.layers." + std::to_string(layer) + ".mlp.up_proj.weight", {128, 256}));
            return all;
        };
        box.folder("repo", "{}", tensors(1));
        hub.putRepository("org/name", box.path("repo"));
        WindowDriver driver;
        Document* remote = driver.open("hf://org/name");
        Document* document = driver.open(box.folder("m", "{}", tensors(2)));
        QVERIFY(remote && document);
        driver.window.view().showAudit();
        document->reference().follow(*remote);
        const Audit* audit = awaitTower(*document, "not_compared");
        QVERIFY(audit);
        VERIFY_SAYS(wordsOf(*audit), "values were not read");
        QVERIFY(!audit->scope().contains("Values are compared"));
        QCOMPARE(driver.await<QPushButton>("downloadToAudit")->text(), "Download 3.00 MiB and compare");
        driver.window.view().showComparison();
        QVERIFY(awaitTotals(*document, "10 not downloaded"));
        QVERIFY(hub.bytesSent() < 50'000);

        hub.setFault([](const WebServer::Request&, WebServer::Answer& answer) { answer = {403}; });
        QVERIFY(driver.click("downloadToCompare"));
        QVERIFY(waitUntil([&] { return !document->comparison().failure().isEmpty(); }));
        QVERIFY(awaitTotals(*document, "10 not downloaded"));

        hub.setFault({});
        driver.window.view().showAudit();
        QVERIFY(driver.click("downloadToAudit") && awaitTower(*document, "changed"));
        QCOMPARE(document->comparison().totals().summary(), "9 identical, 1 different");
        QCOMPARE(hub.bytesSent() >> 20, 3);
    }

    void projectorsAreFoundOrDroppedForBothSides() {
        const Sandbox box;
        projectorGguf(box, "a/mmproj-m.gguf", 1);
        projectorGguf(box, "b/mmproj-m.gguf", 1);
        WindowDriver driver;
        Document* document = driver.open(languageGguf(box, "a/m.gguf"));
        QVERIFY(document && dropOnZone(driver, languageGguf(box, "b/m.gguf"), "Compare with this model"));
        QVERIFY(awaitTotals(*document, "3 identical"));
        QCOMPARE(driver.await<ElidedLabel>("compareTitle")->text(), "m.gguf + mmproj-m.gguf");

        const QString elsewhere = projectorGguf(box, "elsewhere/mmproj-x.gguf", 2);
        QVERIFY(dropOnZone(driver, elsewhere, "Pair with this model") &&
                awaitTotals(*document, "2 identical, 1 different"));
        driver.window.view().showAudit();
        QVERIFY(awaitTower(*document, "changed"));
        QVERIFY(dropOnZone(driver, elsewhere, "Pair with the reference") && awaitTower(*document, "preserved"));
        QCOMPARE(document->comparison().referenceLabel(), "m.gguf + mmproj-x.gguf");
        QVERIFY(driver.pick("projector", "The one that") && awaitTower(*document, "changed"));
        projectorGguf(box, "a/mmproj-m.gguf", 2);
        QVERIFY(awaitTower(*document, "preserved"));
        QVERIFY(!document->hasUnsavedChanges());
    }

    void oneModelWithTwoProjectorsIsNotComparedWithItself() {
        const Sandbox box;
        projectorGguf(box, "a/mmproj-m.gguf", 1);
        WindowDriver driver;
        Document* document = driver.open(languageGguf(box, "a/m.gguf"));
        QVERIFY(document);
        document->reference().keep(document->original());
        document->projector(Document::Side::Reference).keep(openedShared(projectorGguf(box, "b/mmproj-m.gguf", 2)));
        driver.window.view().showAudit();
        const Audit* audit = awaitTower(*document, "changed");
        QVERIFY(audit && !outcomesOf(*audit).contains("warning reference"));
    }

    void aProjectorIsChosenFromTheMenu() {
        const Sandbox box;
        WindowDriver driver;
        Document* projector = driver.open(projectorGguf(box, "elsewhere/eyes.gguf", 1));
        Document* document = driver.open(languageGguf(box, "a/m.gguf"));
        QVERIFY(projector && document);
        driver.window.view().showAudit();
        QVERIFY(driver.pick("projector", "&A file") && driver.saveAs(languageGguf(box, "b/other.gguf")));
        VERIFY_SAYS(driver.answer(QMessageBox::Ok), "is no mmproj file");
        QVERIFY(driver.pick("projector", "eyes.gguf") && awaitTower(*document, "preserved"));

        // An open mmproj file counts with its pending changes.
        auto edited = std::make_shared<Model>(projector->model());
        edited->tensors.erase(edited->tensors.begin());
        projector->change(Snapshot::of(edited), "remove");
        driver.window.view().showComparison();
        QVERIFY(awaitTotals(*document, "2 identical, 1 missing"));
        driver.window.workspace().close(projector);
        QVERIFY(awaitTower(*document, "preserved"));

        // Whoever takes it as a reference gets its mmproj file too, also when it is closed.
        Document* other = driver.open(box.path("b/other.gguf"));
        QVERIFY(other && driver.pick("compareWith", "m.gguf") && awaitTotals(*other, "1 identical, 2 missing"));
        driver.window.workspace().close(document);
        QVERIFY(awaitTotals(*other, "1 identical, 2 missing"));
    }

    void roundingIsCalmAndOtherDifferencesAreListed() {
        const Sandbox box;
        const auto write = [&](const QString& name, const std::string& type, float weight, const std::string& chat) {
            GgufKeys keys = architectureKeys("llama");
            keys.push_back(textKey("tokenizer.chat_template", "{{ " + chat + " }}"));
            return box.gguf(
                name,
                {filled("blk.0.ffn_up.weight", {2, 2}, weight, type), filled("blk.1.ffn_up.weight", {2, 2}, 1, type)},
                keys);
        };
        WindowDriver driver;
        QVERIFY(driver.open(write("r.gguf", "F32", 1.01F, "old")) &&
                driver.open(write("m.gguf", "BF16", 1.0078125F, "new")));
        QVERIFY(driver.pick("compareWith", "r.gguf") &&
                awaitTotals(*driver.current(), "1 identical, 1 equal after rounding"));
        QCOMPARE(driver.await<ElidedLabel>("compareSummary")->text(), "1 identical, 1 equal after rounding");
        QCOMPARE(driver.await<DataTable>("pairs")->model()->index(0, PairListModel::Status).data().toString(),
                 "Equal after rounding");
        QCOMPARE(driver.await<DataTable>("worstTensors")->model()->rowCount(), 0);
        auto* grid = driver.await<ErrorGridView>();
        const auto colourAt = [&](int layer) {
            return grid->grab().toImage().pixelColor(grid->cellRect(0, layer).topLeft().toPoint() + QPoint(2, 2));
        };
        QVERIFY(colourAt(0) != colourAt(1) && colourAt(0).hsvSaturationF() < 0.4F);

        auto* tabs = driver.await<QTabWidget>("compareTabs");
        QVERIFY(waitUntil([&] { return tabs->tabText(3) == "Chat template: 1 difference"; }));
        QCOMPARE(tabs->tabText(1), "Settings: no difference");
        QCOMPARE(tabs->tabText(2), "Tokens: not compared");
        tabs->setCurrentIndex(3);
        QCOMPARE(driver.await<QPlainTextEdit>("modelText")->toPlainText(), "{{ new }}");
        QCOMPARE(driver.await<QPlainTextEdit>("referenceText")->extraSelections().front().cursor.selectedText(), "old");
    }
};

WEIGHTSMITH_TEST(CompareAndAuditTest)
#include "compare_and_audit_test.moc"
