// Inspects one tensor in the real window: inspector_bench MODEL TENSOR [REFERENCE]. It prints one JSON object, with the
// times for the benchmark and the figures on screen for the peer tests.

#include "core/base/json_writer.h"
#include "tests/driver/timing.h"

#include <QFile>
#include <QRegularExpression>

#include <iostream>

using namespace ws;
using namespace ws::test;

namespace {

/// Each row as the texts of its cells.
void addTable(JsonWriter& json, const char* key, const QAbstractItemModel& table) {
    json.key(key).beginArray();
    for (int row = -1; row < table.rowCount(); ++row) {
        json.beginArray();
        for (int column = 0; column < table.columnCount(); ++column)
            json.string(
                (row < 0 ? table.headerData(column, Qt::Horizontal) : table.index(row, column).data()).toString());
        json.endArray();
    }
    json.endArray();
}

/// A large tensor takes longer than waitUntil() would wait.
void awaitPatiently(const std::function<bool()>& isDone, const char* step) {
    constexpr int mostRounds = 20;
    int round = 0;
    while (round < mostRounds && !waitUntil(isDone))
        ++round;
    require(round < mostRounds, step);
}

void timeTab(WindowDriver& driver, const QString& tensor, const QString& tab, JsonWriter& json) {
    driver.showTensors()->clearSelection();
    QElapsedTimer clock;
    clock.start();
    require(driver.inspect(tensor, tab), "find the tensor");
    const auto* line = driver.await<RefinementLine>();
    require(line && waitUntil([&] { return !line->text().isEmpty() && !line->text().startsWith("Reading"); }), "draw");
    QWidget* picture = tab == "Map" ? driver.await<HeatMapView>() : driver.await<HistogramChart>()->viewport();
    require(PaintWatch::await(*picture), "paint");
    json.key(tab.toLower().toStdString()).beginObject().key("first_ms").number(millisecondsOf(clock));
    awaitPatiently([&] { return line->text().startsWith("Exact"); }, "refine");
    json.key("exact_ms").number(millisecondsOf(clock)).endObject();
}

double peakMebibytes() {
    QFile status("/proc/self/status");
    require(status.open(QIODevice::ReadOnly), "report its memory");
    return QRegularExpression(R"(VmHWM:\s*(\d+))").match(QString(status.readAll())).captured(1).toDouble() / 1024;
}

std::string measure(const QString& model, const QString& tensor, const QString& reference) {
    WindowDriver driver;
    require(driver.open(model) && driver.showTensors(), "open the model");
    JsonWriter json;
    json.beginObject();
    StallMeter stalls;
    if (!reference.isEmpty()) {
        stalls.during([&] {
            driver.window.view().showComparison();
            driver.window.workspace().chooseReference(driver.current(), reference);
            awaitPatiently([&] { return driver.current()->comparison().isComplete(); }, "compare");
        });
        addTable(json, "comparison", *driver.await<DataTable>("pairs")->model());
    }
    stalls.during([&] { timeTab(driver, tensor, "Values", json); });
    json.key("figures").beginObject();
    for (const char* name : {"Minimum", "Maximum", "Mean", "Deviation", "Zeros", "NaN", "Infinite"})
        json.key(name).string(driver.await<QLabel>(name)->text());
    json.endObject();
    for (const char* tab : {"Map", "Error"})
        stalls.during([&] { timeTab(driver, tensor, tab, json); });
    addTable(json, "errors", *driver.await<DataTable>("errorFigures")->model());
    json.key("peak_mib").number(peakMebibytes());
    return json.key("longest_stall_ms").number(stalls.longest()).endObject().text();
}

} // namespace

int main(int argc, char** argv) {
    const QApplication application(argc, argv);
    const QStringList arguments = QApplication::arguments();
    const auto figures = attempt([&] {
        if (arguments.size() != 3 && arguments.size() != 4)
            fail("Usage: inspector_bench MODEL TENSOR [REFERENCE]");
        applyTheme(ThemeChoice::Light);
        return measure(absolutePath(arguments[1]), arguments[2], arguments.value(3));
    });
    if (figures)
        std::cout << *figures << '\n';
    else
        std::cerr << figures.error().what() << '\n';
    return figures ? 0 : 1;
}
