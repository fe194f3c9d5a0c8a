#include "core/export/running.h"

#include "core/architectures/constraints.h"
#include "core/formats/gguf/gguf.h"
#include "core/formats/stores/ollama.h"
#include "core/naming/facts.h"

namespace ws {
namespace {

bool isGgufAdapter(const Model& model) {
    return model.format == Format::Gguf && model.metadata().string("adapter.type") == "lora";
}

} // namespace

bool runsInLlamaCpp(const ExportPlan& plan) {
    const Model& model = plan.model;
    return !isGgufAdapter(model) && isForLlamaCpp(model) && model.find("token_embd.weight") &&
           gguf::llamaCppObjections(model).isEmpty();
}

QStringList projectorPathsOf(const ExportPlan& plan) {
    if (plan.projector)
        return {plan.folder + '/' + plan.projector->shards.front().name};
    QStringList paths;
    for (const QString& blob : plan.model.ollama ? plan.model.ollama->blobsOf("projector") : QStringList())
        paths << plan.model.ollama->blobs->pathOf(blob);
    return paths;
}

QString runCommand(const ExportPlan& plan) {
    const Model& model = plan.model;
    if (isGgufAdapter(model)) {
        const QString base = sourceInOrigin(model);
        return "llama-server --lora " + shellQuote(plan.path) + " -m " +
               shellQuote(base.endsWith(".gguf") ? base : "BASE.gguf");
    }
    if (model.packed && model.config && plan.layout == ExportPlan::Layout::Folder && model.packed->warnings.isEmpty())
        return "vllm serve " + shellQuote(plan.path);
    if (!runsInLlamaCpp(plan))
        return {};
    const QString projector = projectorPathsOf(plan).value(0);
    return "llama-server -m " + shellQuote(plan.path) +
           (projector.isEmpty() ? QString() : " --mmproj " + shellQuote(projector));
}

} // namespace ws
