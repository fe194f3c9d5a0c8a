#include "core/edit/keys/key_edits.h"
#include "tests/driver/window_driver.h"
#include "tests/support/checks.h"
#include "tests/ui/tiny_model.h"
#include "ui/document/file_watch.h"

#include <QSignalSpy>

#include <filesystem>

using namespace ws;
using namespace ws::test;

/// An open model whose files are replaced or go away.
class SourceFilesTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void everyUndoStepOutlivesExportsOverTheInput_data() {
        addRows<QString>({{"a file", "model.gguf"}, {"a link", "link.gguf"}, {"a folder of shards", "folder"}});
    }

    void everyUndoStepOutlivesExportsOverTheInput() {
        QFETCH(QString, row);
        const Sandbox box;
        box.link("link.gguf", tinyModel(box));
        box.shardedFolder("folder", "{}", {tinyTensors(), {ramp("last", {2})}});
        WindowDriver driver;
        Document* document = driver.open(box.path(row));
        QVERIFY(document);
        // Each value moves the tensors, so reading the new file at the old offsets would show.
        const std::vector<std::string> notes{"", std::string(100, 'a'), std::string(200, 'b')};
        for (const std::string& note : {notes[1], notes[2]}) {
            const Edit edit = makeEdit(document->model(), [&](Draft& draft) { assignKey(draft, "note=" + note); });
            document->change(Snapshot::of(edit.result), edit.summary);
        }
        for (const auto& [action, step] : {std::pair{"undo", 1}, {"undo", 0}, {"redo", 1}, {"redo", 2}}) {
            QVERIFY(driver.trigger(action));
            driver.window.exports().exportTo(document, box.path(row), {});
            VERIFY_SAYS(driver.answer(QMessageBox::Yes), row);
            QVERIFY(waitUntil([&] { return document->undoStack().isClean() && !driver.window.exports().isRunning(); }));
            const Model result = opened(box.path(row));
            QCOMPARE(result.metadata().string("note"), notes[step]);
            for (const RawTensor& tensor : tinyTensors())
                QCOMPARE(storedOf(result, tensor.name), tensor.bytes);
            QCOMPARE(document->undoStack().count(), 2);
            QCOMPARE(document->whyStale(), "");
        }
    }

    void aWatchThatIsRenewedMissesNothing() {
        const Sandbox box;
        const QStringList paths{QFileInfo(box.write("folder/a", "a")).path(), box.write("file", "old")};
        FileWatch watch(std::chrono::milliseconds(1));
        const QSignalSpy changes(&watch, &FileWatch::changed);
        QVERIFY(watch.watch(paths));

        // The change is still on its way when the same paths are given again.
        box.write("folder/b", "b");
        QVERIFY(!watch.watch(paths));
        QVERIFY(waitUntil([&] { return changes.size() == 1; }));

        // A file that is open outlives its name, and the system would go on watching that one.
        const FilePtr held = InputFile::open(paths.back());
        std::filesystem::rename(box.write("next", "new").toStdString(), paths.back().toStdString());
        QVERIFY(watch.watch(paths));
        box.write("file", "newer");
        QVERIFY(waitUntil([&] { return changes.size() > 1; }));
    }

    void offersToReloadASourceThatVanished() {
        const Sandbox box;
        WindowDriver driver;
        QVERIFY(driver.open(tinyModel(box)));
        QVERIFY(QFile::remove(box.path("model.gguf")));
        QVERIFY(driver.await<QPushButton>("reloadStale"));
        VERIFY_SAYS(driver.current()->whyStale(), "model.gguf");
        QVERIFY(driver.trigger("export") && driver.saveAs(box.path("out.gguf")));
        VERIFY_SAYS(driver.answer(QMessageBox::Ok), "model.gguf");
        QCOMPARE(box.entries(), QStringList());

        QVERIFY(driver.click("reloadStale"));
        VERIFY_SAYS(driver.answer(QMessageBox::Ok), "model.gguf", "No such file");
        QCOMPARE(driver.showTensors()->model()->rowCount(), 6);

        box.gguf("model.gguf", {ramp("other", {2})});
        QVERIFY(driver.click("reloadStale"));
        QVERIFY(waitUntil([&] { return namesOf(driver.current()->model()) == QStringList{"other"}; }));
        QCOMPARE(driver.current()->whyStale(), "");
    }
};

WEIGHTSMITH_TEST(SourceFilesTest)
#include "source_files_test.moc"
