#include "app/cli/commands.h"
#include "core/formats/open.h"

namespace ws::cli {

ExitCode runExportCommand(const Console& console, ExportArguments arguments) {
    if (!arguments.type.empty())
        arguments.conversion.type = parseType(arguments.type);
    const Model model = openModel(QString::fromStdString(arguments.model));
    const ExportPlan plan = planExport(model, QString::fromStdString(arguments.output), arguments.conversion);
    Outcome outcome;
    console.write({&plan, 1}, outcome);
    if (!console.json && outcome.status == Outcome::Status::Done)
        Console::print(describeWritten(plan));
    return console.finish(outcome, [&](JsonWriter& json) {
        json.key("tensors").beginArray();
        for (const TensorPtr& tensor : plan.model.tensors) {
            json.beginObject()
                .key("name")
                .string(std::string_view(tensor->name))
                .key("type")
                .string(tensor->data.type->name);
            json.key("bytes").count(tensor->data.bytes).endObject();
        }
        addOutputFields(json.endArray(), plan);
    });
}

} // namespace ws::cli
