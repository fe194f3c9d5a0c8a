#include "core/export/running.h"

#include "core/architectures/constraints.h"
#include "core/base/limits.h"
#include "core/formats/detect.h"
#include "core/formats/gguf/gguf.h"
#include "core/formats/stores/ollama.h"
#include "core/naming/facts.h"

namespace ws {
namespace {

bool isGgufAdapter(const Model& model) {
    return model.format == Format::Gguf && model.metadata().string("adapter.type") == "lora";
}

bool runsInLlamaCpp(const Model& model) {
    return isForLlamaCpp(model) && model.find("token_embd.weight") && gguf::llamaCppObjections(model).isEmpty();
}

QString projectorPathOf(const ExportPlan& plan) {
    if (plan.projector)
        return plan.folder + '/' + plan.projector->shards.front().name;
    const auto& origin = plan.model.ollama;
    const QString blob = origin ? origin->blobsOf("projector").value(0) : QString();
    return blob.isEmpty() ? blob : origin->blobs->pathOf(blob);
}

/// A Modelfile knows no escapes. A quote may stand only between triple quotes, and not at their end.
std::string modelfileLine(std::string_view instruction, std::string_view value) {
    if (value.contains(R"(""")") || value.ends_with('"'))
        fail("A Modelfile cannot hold this %1, because of its quotation marks: %2", instruction, value.substr(0, 200));
    const std::string quotes = value.contains('"') || value.contains('\n') ? R"(""")" : R"(")";
    return std::string(instruction) + ' ' + quotes + std::string(value) + quotes + '\n';
}

std::string parameterLines(Json parameters) {
    std::string lines;
    for (const Json parameter : parameters.children()) {
        const std::string instruction = "PARAMETER " + std::string(parameter.key());
        for (const Json value : parameter.isArray() ? parameter.children() : std::vector{parameter})
            lines += value.isString() ? modelfileLine(instruction, value.string())
                                      : instruction + ' ' + std::string(value.raw()) + '\n';
    }
    return lines;
}

std::string messageLines(Json messages) {
    std::string lines;
    for (const Json message : messages.children())
        lines += modelfileLine("MESSAGE " + std::string(message["role"].string()), message["content"].string());
    return lines;
}

std::string configLines(Json config) {
    std::string lines;
    for (const auto& [key, instruction] : {std::pair{"renderer", "RENDERER"}, {"parser", "PARSER"}}) {
        if (const std::string_view value = config[key].string(); !value.empty())
            lines += modelfileLine(instruction, value);
    }
    return lines;
}

std::string settingLines(const ollama::Manifest& origin) {
    static const std::map<std::string, const char*> texts{
        {"template", "TEMPLATE"}, {"system", "SYSTEM"}, {"license", "LICENSE"}};
    static const std::map<std::string, std::string (*)(Json)> lists{
        {"params", parameterLines}, {"messages", messageLines}, {"config", configLines}};
    std::string lines;
    for (const auto& [kind, blob] : origin.layers) {
        if (texts.contains(kind))
            lines += modelfileLine(texts.at(kind), origin.blobs->open(blob)->readUpTo(0, limits::jsonBytes));
        else if (lists.contains(kind))
            lines += lists.at(kind)(readJsonFile(*origin.blobs->open(blob))->root());
        else if (kind == "adapter")
            lines += "# Remove the next line if you have fused this adapter into the weights.\n" +
                     modelfileLine("ADAPTER", origin.blobs->pathOf(blob).toStdString());
    }
    return lines;
}

} // namespace

QString runCommand(const ExportPlan& plan) {
    const Model& model = plan.model;
    if (isGgufAdapter(model)) {
        const QString base = sourceInOrigin(model);
        return "llama-server --lora " + shellQuote(plan.path) + " -m " +
               shellQuote(base.endsWith(".gguf") ? base : "BASE.gguf");
    }
    if (model.packed && model.config && plan.layout == ExportPlan::Layout::Folder && model.packed->warnings.isEmpty())
        return "vllm serve " + shellQuote(plan.path);
    if (!runsInLlamaCpp(model))
        return {};
    const QString projector = projectorPathOf(plan);
    return "llama-server -m " + shellQuote(plan.path) +
           (projector.isEmpty() ? QString() : " --mmproj " + shellQuote(projector));
}

std::optional<Modelfile> Modelfile::of(const ExportPlan& plan) {
    if (isGgufAdapter(plan.model) || !runsInLlamaCpp(plan.model))
        return std::nullopt;
    return Modelfile{plan.model.shards.size() > 1 ? msg("Ollama takes a GGUF in one file. Merge the shards first.")
                                                  : QString(),
                     plan.path, projectorPathOf(plan), plan.model.ollama};
}

std::string Modelfile::text(const QString& folder) const {
    std::string lines;
    // A file beside the Modelfile goes by its name, so that the two can move together.
    for (const QString& file : QStringList{weights, projector}.filter("/"))
        lines +=
            modelfileLine("FROM", (QFileInfo(file).path() == folder ? "./" + fileNameOf(file) : file).toStdString());
    if (!origin)
        return lines;
    return lines + "\n# The settings of " + displayText(origin->name.toStdString()).toStdString() +
           ". Ollama prefers a TEMPLATE here to the chat template in the GGUF.\n" + settingLines(*origin);
}

QString Modelfile::command(const QString& path) const {
    static const QRegularExpression unfit("^[^a-z0-9]+|[^a-z0-9._-]+");
    constexpr qsizetype longestName = 80;
    const QString name = QFileInfo(weights).completeBaseName().toLower().replace(' ', '-').remove(unfit);
    return "ollama create " + (name.isEmpty() ? "my-model" : name.left(longestName)) + " -f " + shellQuote(path);
}

} // namespace ws
