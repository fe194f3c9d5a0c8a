#include "app/cli/commands.h"

namespace ws::cli {

ExitCode runExportCommand(const Console& console, ExportArguments arguments) {
    if (!arguments.type.empty())
        arguments.conversion.type = parseType(arguments.type);
    const ModelPtr model = openShared(arguments.model);
    const ExportPlan plan = planExport(*model, QString::fromStdString(arguments.output), arguments.conversion);
    Outcome outcome;
    console.write({&plan, 1}, outcome);
    if (!console.json && outcome.status == Outcome::Status::Done)
        console.printWritten(plan);
    return console.finish(outcome, [&](JsonWriter& json) {
        addTensorFields(json, plan);
        addOutputFields(json, plan);
    });
}

} // namespace ws::cli
