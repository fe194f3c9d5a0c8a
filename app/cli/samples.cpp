#include "core/samples/samples.h"

#include "app/cli/commands.h"

namespace ws::cli {
namespace {

ExitCode runSamples(const Console& console, const std::string& folder) {
    std::vector<ExportPlan> plans;
    std::vector<QStringList> rows;
    for (Sample& sample : planSamples(QString::fromStdString(folder))) {
        rows.push_back({fileNameOf(sample.plan.path), sample.description});
        plans.push_back(std::move(sample.plan));
    }
    Outcome outcome;
    console.write(plans, outcome);
    if (!console.json && outcome.status == Outcome::Status::Done) {
        Console::print(msg("Wrote these synthetic samples in %1:", folder));
        Console::printTable(rows);
    }
    return console.finish(outcome, [&](JsonWriter& json) {
        json.key("samples").beginArray();
        for (size_t position = 0; position < plans.size(); ++position)
            json.beginObject()
                .key("path")
                .string(plans[position].path)
                .key("description")
                .string(rows[position].back())
                .endObject();
        json.endArray();
    });
}

} // namespace

void declareSamples(CommandLine& line) {
    auto [samples, folder] = line.add("samples", "Write small synthetic models to try things on", &runSamples);
    samples.add_option("DIR", folder, "The folder, which is created if need be")->required();
}

} // namespace ws::cli
