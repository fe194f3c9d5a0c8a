#include "core/edit/tensor_edits.h"
#include "core/export/operation_log.h"
#include "core/model/arithmetic.h"
#include "tests/driver/window_driver.h"
#include "tests/support/checks.h"
#include "tests/ui/tiny_model.h"
#include "ui/export/export_options_dialog.h"

#include <QFileDialog>
#include <QSemaphore>

using namespace ws;
using namespace ws::test;

namespace {

/// A pending tensor that holds its export in the middle until the test lets it go, so that nothing depends on timing.
class Gate {
public:
    explicit Gate(Document& document) {
        auto model = std::make_shared<Model>(document.model());
        const TensorData waiting = computed({32}, [state = m_state](uint64_t, std::span<float> values) {
            state->isReached = true;
            state->opening.acquire();
            std::ranges::fill(values, 3);
        });
        appendTensor(*model, "gated", waiting, "added");
        document.change(Snapshot::of(model), "add a gated tensor");
    }

    ~Gate() { open(); }
    Q_DISABLE_COPY_MOVE(Gate)

    bool awaitExport() const {
        return waitUntil([this] { return m_state->isReached.load(); });
    }

    void open() const { m_state->opening.release(100); }

private:
    struct State {
        std::atomic<bool> isReached = false;
        QSemaphore opening;
    };

    std::shared_ptr<State> m_state = std::make_shared<State>();
};

QString lastLoggedStatus() {
    QFile log(operationLogPath());
    return log.open(QIODevice::ReadOnly)
               ? jsonOf(log.readAll().trimmed().split('\n').last().toStdString())["status"].toString()
               : QString();
}

} // namespace

class WindowExportTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void cancelKeepsTheOldFileAndTheChanges() {
        const Sandbox box;
        WindowDriver driver;
        QVERIFY(driver.open(tinyModel(box)));
        const Gate gate(*driver.current());
        box.write("out.gguf", "the old file");
        QVERIFY(driver.trigger("export") && driver.saveAs(box.path("out.gguf")));
        QVERIFY(!driver.answer(QMessageBox::Yes).isEmpty());
        QVERIFY(gate.awaitExport());

        // The window goes on working while the export is held.
        QCOMPARE(driver.showTensors()->model()->rowCount(), 7);
        QVERIFY(waitUntil([&] { return driver.await<QProgressBar>()->value() > 0; }));
        QVERIFY(driver.click("cancelExport"));
        gate.open();
        QVERIFY(waitUntil([&] { return !driver.window.exports().isRunning(); }));

        QCOMPARE(box.read("out.gguf"), "the old file");
        QCOMPARE(box.entries(), (QStringList{"model.gguf", "out.gguf"}));
        QVERIFY(driver.current()->hasUnsavedChanges());
        VERIFY_SAYS(driver.await<ElidedLabel>("status")->text(), "cancelled");
        QCOMPARE(lastLoggedStatus(), "cancelled");
    }

    void closingTheWindowAsksAndStopsTheExport() {
        const Sandbox box;
        WindowDriver driver;
        QVERIFY(driver.open(tinyModel(box)));
        const Gate gate(*driver.current());
        QVERIFY(driver.trigger("export") && driver.saveAs(box.path("out.gguf")) && gate.awaitExport());

        QVERIFY(!driver.window.close());
        VERIFY_SAYS(driver.answer(QMessageBox::Cancel), "export is running");
        QVERIFY(waitUntil([&] { return !driver.window.findChild<QMessageBox*>(); }));
        QVERIFY(driver.window.isVisible() && driver.window.exports().isRunning());

        QVERIFY(!driver.window.close());
        QVERIFY(!driver.answer(QMessageBox::Yes).isEmpty());
        QVERIFY(waitUntil([&] { return !driver.window.findChild<QMessageBox*>(); }));
        gate.open();
        QVERIFY(waitUntil([&] { return !driver.window.isVisible(); }));
        QCOMPARE(box.entries(), QStringList{"model.gguf"});
        QCOMPARE(lastLoggedStatus(), "cancelled");
    }

    void anExportOutlivesItsDocumentButNotItsWindow() {
        const Sandbox box;
        auto driver = std::make_unique<WindowDriver>();
        QVERIFY(driver->open(tinyModel(box)));
        const Gate first(*driver->current());
        driver->window.exports().exportTo(driver->current(), box.path("first.gguf"), {});
        QVERIFY(first.awaitExport());
        driver->window.workspace().close(driver->current());
        first.open();
        QVERIFY(driver->awaitExport());
        QCOMPARE(valuesOf(opened(box.path("first.gguf")), "gated"), Floats(32, 3));

        QVERIFY(driver->open(box.path("model.gguf")));
        const Gate second(*driver->current());
        driver->window.exports().exportTo(driver->current(), box.path("second.gguf"), {});
        QVERIFY(second.awaitExport());
        driver.reset();
        second.open();
        jobPool().waitForDone();
        QCoreApplication::processEvents();
        QCOMPARE(box.entries(), (QStringList{"first.gguf", "model.gguf"}));
    }

    void replacingTheInputKeepsTheModelAndItsUndo() {
        const Sandbox box;
        WindowDriver driver;
        Document* document = driver.open(tinyModel(box));
        QVERIFY(document);
        const std::string original = box.read("model.gguf");
        Gate(*document).open();
        QVERIFY(driver.trigger("export") && driver.saveAs(box.path("model.gguf")));
        VERIFY_SAYS(driver.answer(QMessageBox::Yes), "is an input");
        QVERIFY(driver.awaitExport());
        QCOMPARE(opened(box.path("model.gguf")).tensors.size(), 7U);

        QVERIFY(!document->hasUnsavedChanges());
        QVERIFY(driver.trigger("undo"));
        QVERIFY(document->hasUnsavedChanges());
        VERIFY_SAYS(driver.await<ElidedLabel>("status")->text(), "replaced on disk");
        QVERIFY(driver.trigger("export") && driver.saveAs(box.path("restored.gguf")));
        QVERIFY(waitUntil([&] { return QFile::exists(box.path("restored.gguf")); }) && driver.awaitExport());
        QCOMPARE(box.read("restored.gguf"), original);
        QVERIFY(document->whyStale().isEmpty());
    }

    void offersToReloadASourceThatChanged() {
        const Sandbox box;
        WindowDriver driver;
        QVERIFY(driver.open(tinyModel(box)));
        box.gguf("model.gguf", {filled("other", {2}, 1)});
        QVERIFY(waitUntil([&] { return !driver.current()->whyStale().isEmpty(); }));
        QVERIFY(driver.trigger("export") && driver.saveAs(box.path("out.gguf")));
        VERIFY_SAYS(driver.answer(QMessageBox::Ok), "model.gguf", "since it was opened");
        QCOMPARE(box.entries(), QStringList{"model.gguf"});

        QVERIFY(driver.click("reloadStale"));
        QVERIFY(waitUntil([&] { return driver.current()->whyStale().isEmpty(); }));
        QCOMPARE(namesOf(driver.current()->model()), QStringList{"other"});
    }

    void exportsTheSelectionInAnotherTypeAndFormat() {
        const Sandbox box;
        WindowDriver driver;
        QVERIFY(driver.open(tinyModel(box)));
        QTreeView* table = driver.showTensors();
        table->setCurrentIndex(table->model()->index(4, 0));
        QVERIFY(driver.trigger("exportWithOptions"));
        auto* options = driver.await<ExportOptionsDialog>();
        options->findChild<QComboBox*>()->setCurrentText("F16");
        options->accept();
        QVERIFY(driver.saveAs(box.path("up.npy")) && driver.awaitExport());

        const Model result = opened(box.path("up.npy"));
        QCOMPARE(typeOf(result, "up"), "F16");
        QCOMPARE(valuesOf(result, "up"), Floats(256, 1));
    }

    void refusesATypeThatDoesNotFitBeforeAskingForAName() {
        const Sandbox box;
        WindowDriver driver;
        QVERIFY(driver.open(box.safetensors("odd.safetensors", {filled("w", {2, 33}, 1)})));
        QVERIFY(driver.trigger("exportWithOptions"));
        auto* options = driver.await<ExportOptionsDialog>();
        options->findChild<QComboBox*>()->setCurrentText("Q4_K (GGUF only)");
        options->accept();
        VERIFY_SAYS(driver.answer(QMessageBox::Ok), "33");
        QVERIFY(!driver.window.findChild<QFileDialog*>());
    }

    void exportsAFolderAsAFolder() {
        const Sandbox box;
        WindowDriver driver;
        QVERIFY(driver.open(box.folder("hf-1.5B", "{}", {filled("a", {2}, 1)})));
        QVERIFY(driver.trigger("export") && driver.saveAs(box.path("copy-1.5B")) && driver.awaitExport());
        QCOMPARE(box.entries("copy-1.5B"), (QStringList{"config.json", "model.safetensors"}));
    }

    void replacesAFolderAfterAsking() {
        const Sandbox box;
        WindowDriver driver;
        Document* old = driver.open(box.folder("old", "{}", {filled("a", {2}, 1)}));
        box.write("old/notes.txt", "mine");
        QVERIFY(old && driver.open(box.folder("new", "{}", {filled("a", {2}, 2)})));
        QVERIFY(driver.trigger("export") && driver.saveAs(box.path("old")));
        VERIFY_SAYS(driver.answer(QMessageBox::Cancel), "already exists", "model.safetensors");
        QCOMPARE(valuesOf(opened(box.path("old")), "a"), Floats(2, 1));

        // The same by a click on the folder.
        QVERIFY(driver.trigger("export"));
        auto* dialog = driver.await<QFileDialog>();
        dialog->setViewMode(QFileDialog::List);
        const auto* list = driver.await<QAbstractItemView>("listView");
        QModelIndexList rows;
        QVERIFY(waitUntil([&] {
            rows = list->model()->match(list->model()->index(0, 0, list->rootIndex()), Qt::DisplayRole, "old");
            return !rows.isEmpty();
        }));
        dialog->findChild<QLineEdit*>("fileNameEdit")->clearFocus();
        QTest::mouseClick(list->viewport(), Qt::LeftButton, {}, list->visualRect(rows.front()).center());
        QCOMPARE(dialog->findChild<QLineEdit*>("fileNameEdit")->text(), "old");
        dialog->findChild<QDialogButtonBox*>()->button(QDialogButtonBox::Save)->click();
        QVERIFY(!driver.answer(QMessageBox::Yes).isEmpty() && driver.awaitExport());
        QCOMPARE(valuesOf(opened(box.path("old")), "a"), Floats(2, 2));
        QCOMPARE(box.read("old/notes.txt"), "mine");
        QCOMPARE(driver.current(), old);
        QCOMPARE(valuesOf(old->model(), "a"), Floats(2, 2));
    }

    void aFolderWithoutAModelIsEntered() {
        const Sandbox box;
        WindowDriver driver;
        box.write("papers/notes.txt", "mine");
        QVERIFY(driver.open(box.folder("hf", "{}", {filled("a", {2}, 2)})));
        QVERIFY(driver.trigger("export") && driver.saveAs(box.path("papers")));
        QCOMPARE(driver.await<QFileDialog>()->directory().path(), box.path("papers"));
        QVERIFY(driver.saveAs("copy") && driver.awaitExport());
        QCOMPARE(box.entries("papers"), (QStringList{"copy", "notes.txt"}));
    }
};

WEIGHTSMITH_TEST(WindowExportTest)
#include "export_test.moc"
