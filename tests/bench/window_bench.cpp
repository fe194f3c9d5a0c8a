// Times the real window: window_bench MODEL HEAD OUTPUT. It prints one JSON object, which run.py reads.

#include "core/base/json_writer.h"
#include "tests/driver/bench_main.h"
#include "tests/driver/timing.h"
#include "ui/pages/tokenizer/tokenizer_page.h"

#include <QFile>
#include <QHeaderView>

using namespace ws;
using namespace ws::test;

namespace {

std::string measure(const QString& model, const QString& head, const QString& output) {
    WindowDriver driver;
    ExportFlow& exports = driver.window.exports();
    ModelView& view = driver.window.view();
    require(PaintWatch::await(driver.window), "appear");
    StallMeter stalls;
    QElapsedTimer clock;

    // A model opens on its overview, so that is painted on the way to the table.
    clock.start();
    stalls.during([&] {
        require(driver.open(model) && PaintWatch::await(*view.findChild<FamilyChart*>()->viewport()), "open the model");
        require(driver.showTensors() && PaintWatch::await(*view.tensorsPage().table().viewport()), "paint the table");
    });
    const double openMilliseconds = millisecondsOf(clock);

    auto* tokens = view.findChild<TokenizerPage*>();
    auto* vocabulary = tokens->findChild<DataTable*>();
    stalls.during([&] {
        view.setCurrentWidget(tokens);
        require(waitUntil([&] { return vocabulary->model()->rowCount() > 0; }), "list the tokens");
        vocabulary->selectAll();
        require(PaintWatch::await(*vocabulary->header()->viewport()), "select every token");
        driver.showTensors();
    });

    stalls.during([&] {
        require(driver.dropFiles({head}, driver.centreOf(*driver.current())) && driver.click("addToChanges"),
                "offer the cast");
        require(waitUntil([&] { return driver.current()->hasUnsavedChanges(); }), "add the cast");
    });

    Document* source = driver.current();

    // The user goes on turning pages while the export runs.
    QTimer browsing;
    QObject::connect(&browsing, &QTimer::timeout, &view,
                     [&] { view.setCurrentIndex((view.currentIndex() + 1) % view.count()); });
    browsing.start(150);
    stalls.during([&] {
        exports.exportTo(driver.current(), output, {});
        require(driver.awaitExport(), "export");
    });
    browsing.stop();
    driver.window.workspace().close(driver.current());
    driver.window.workspace().setCurrent(source);
    source->redo();
    QFile::remove(output);

    stalls.during([&] {
        exports.exportTo(driver.current(), output, {});
        const auto* bar = exports.progress()->findChild<QProgressBar*>();
        require(bar && waitUntil([&] { return bar->isVisible() && bar->value() > bar->maximum() / 3; }),
                "show progress");
        clock.start();
        require(driver.click("cancelExport") && waitUntil([&] { return !exports.isRunning(); }) &&
                    !QFile::exists(output),
                "cancel");
    });
    const double cancelMilliseconds = millisecondsOf(clock);

    JsonWriter json;
    json.beginObject().key("open_ms").number(openMilliseconds).key("longest_stall_ms").number(stalls.longest());
    return json.key("cancel_ms").number(cancelMilliseconds).endObject().text();
}

} // namespace

int main(int argc, char** argv) {
    return runBench(argc, argv, {"MODEL", "HEAD", "OUTPUT"}, [](const QStringList& words) {
        return measure(absolutePath(words[0]), absolutePath(words[1]), absolutePath(words[2]));
    });
}
