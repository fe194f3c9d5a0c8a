// Times the real window from Quantize on a folder to its plan: plan_bench FOLDER. It prints one JSON object.

#include "core/base/json_writer.h"
#include "tests/driver/bench_main.h"
#include "tests/driver/timing.h"
#include "ui/quantize/quantize_dialog.h"

using namespace ws;
using namespace ws::test;

namespace {

std::string measure(const QStringList& arguments) {
    WindowDriver driver;
    require(driver.open(absolutePath(arguments[0])) && PaintWatch::await(driver.window), "open the folder");
    StallMeter stalls;
    QElapsedTimer clock;
    clock.start();
    stalls.during([&] {
        require(driver.trigger("quantize"), "offer to convert");
        auto* table = driver.await<PlanTable>();
        const auto* accept = driver.await<QPushButton>("addAndExport");
        require(waitUntil([&] { return accept->isEnabled(); }) && PaintWatch::await(*table->viewport()), "show a plan");
    });
    JsonWriter json;
    json.beginObject().key("plan_ms").number(millisecondsOf(clock));
    return json.key("longest_stall_ms").number(stalls.longest()).endObject().text();
}

} // namespace

int main(int argc, char** argv) {
    return runBench(argc, argv, {"FOLDER"}, measure);
}
