#include "core/voices/library.h"
#include "tests/driver/window_driver.h"
#include "tests/support/checks.h"
#include "tests/ui/tiny_model.h"
#include "ui/voices/extract_dialog.h"

#include <QDir>

using namespace ws;
using namespace ws::test;

namespace {

bool awaitVoices(const WindowDriver& driver, const QStringList& names) {
    return waitUntil(
        [&] { return std::ranges::equal(driver.window.library().voices(), names, {}, &LibraryVoice::name); });
}

} // namespace

class LibraryTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void cleanup() { QDir(library::folder()).removeRecursively(); }

    void extractsADeltaAndCastsItFromTheLibrary() {
        const Sandbox box;
        WindowDriver driver;
        QVERIFY(driver.open(tinyModel(box, "base.gguf")));
        QVERIFY(driver.open(tinyModel(box)));
        QVERIFY(driver.trigger("extract"));
        driver.await<QComboBox>("extractBase")->setCurrentIndex(1);
        const auto* name = driver.await<QLineEdit>("voiceName");
        QVERIFY(waitUntil([&] { return name->text() == "model-delta"; }));
        QVERIFY(driver.click("addAndExport"));
        QVERIFY(driver.awaitExport());
        QStringList said;
        for (const QLabel* label : driver.window.exports().notice()->findChildren<QLabel*>())
            said << label->text();
        VERIFY_SAYS(said, "Added model-delta to the library", "all zeros");

        QVERIFY(waitUntil([&] { return !driver.window.library().fits().empty(); }));
        QCOMPARE(driver.window.library().fits().front().summary, "Fits this model");
        QVERIFY(driver.trigger("castVoice"));
        QVERIFY(driver.click("addToChanges"));
        QVERIFY(waitUntil([&] { return driver.current()->hasUnsavedChanges(); }));
        QVERIFY(driver.trigger("removeVoice"));
        driver.answer(QMessageBox::Yes);
        VERIFY_SAYS(driver.answer(QMessageBox::Ok), "still need this voice");

        // What is exported may be exported again, though its voice has another name by then.
        const ModelPtr cast = driver.current()->snapshot()->model;
        library::rename("model-delta", "renamed");
        QCOMPARE(errorOf([&] { cast->verifyUnchanged(); }), "");
        library::rename("renamed", "model-delta");
    }

    void followsOtherProgramsAndTakesDrops() {
        const Sandbox box;
        WindowDriver driver;
        const LibraryList& list = driver.window.libraryList();
        box.write(library::folder() + "/broken/broken.gguf", "GGUF");
        QVERIFY(awaitVoices(driver, {"broken"}));
        QVERIFY(driver.await<LibraryList>());
        QCoreApplication::processEvents();
        QVERIFY(driver.dropFiles({tinyModel(box)}, list.mapTo(&driver.window, list.rect().center())));
        QVERIFY(awaitVoices(driver, {"broken", "model-head"}));

        QVERIFY(driver.trigger("renameVoice"));
        driver.await<QLineEdit>("voiceName")->setText("noir");
        QVERIFY(driver.click("renameNow"));
        QVERIFY(awaitVoices(driver, {"broken", "noir"}));
        QCOMPARE(list.currentVoice()->kind, "head");
    }
};

WEIGHTSMITH_TEST(LibraryTest)
#include "library_test.moc"
