#include "core/audit/omitted_shards.h"
#include "core/audit/rules.h"
#include "core/naming/routing_bias.h"

namespace ws::rules {

void checkFiles(const Checkpoint& checkpoint, Findings& findings) {
    const Model& model = *checkpoint.model;
    for (const Problem& problem : model.problems) {
        // What contradicts GGUF and leaves the data whole is something that llama.cpp would refuse.
        const std::array severities{Info, Warning, model.format == Format::Gguf ? Warning : Fault, Fault};
        findings.say(severities[static_cast<size_t>(problem.severity)], "files", problem.text).cause = problem.cause;
    }
    for (const ModelPtr& shard : checkpoint.omittedShards)
        findings
            .say(Warning, "files",
                 msg("%1 holds tensors of this model that its other files lack, but loaders do not "
                     "read it, as no index lists it.",
                     shard->shards.front().name))
            .cause = Problem::Cause::Index;
    if (const QString index = idleIndexOf(model); !index.isEmpty())
        findings
            .say(Warning, "files",
                 msg("%1 is left over from other shards. transformers ignores it, but vLLM goes by it.", index))
            .cause = Problem::Cause::Index;
    if (model.tensors.empty() && model.isComplete())
        findings.say(Fault, "files", msg("It holds no tensors."));
    for (size_t position = 0; position < model.tensors.size(); ++position) {
        const Tensor& tensor = checkpoint.tensor(position);
        const Family family = checkpoint.identities[position].family;
        if (!tensor.whyMissing.isEmpty()) {
            findings.say(Fault, "files", msg("%1: data is cut off.", familyTitle(family)), family)
                .tensors.push_back(position);
        } else if (tensor.packing && !tensor.packing->fault.isEmpty()) {
            // One message for each tensor would bury the rest, so the first speaks for its kind.
            Finding& finding = findings.say(
                Fault, "scales",
                msg("%1: a scale or another part of a packed weight is missing or does not fit.", familyTitle(family)),
                family);
            if (finding.tensors.empty())
                finding.message += ' ' + msg("In %1, %2.", tensor.name, tensor.packing->fault);
            finding.tensors.push_back(position);
        } else if (tensor.packing && !tensor.whyOpaque.isEmpty()) {
            findings
                .say(Warning, "unknown_layout",
                     msg("The parts and values of %1 weights are not checked, as %2.", tensor.storedType()->name,
                         tensor.whyOpaque))
                .tensors.push_back(position);
        }
    }
}

namespace {

/// With a reference, only a bias that it has in more bits has lost any.
void checkRoutingBiases(const Checkpoint& checkpoint, const ReferenceCheck* reference, Findings& findings) {
    for (size_t position = 0; position < checkpoint.identities.size(); ++position) {
        const Tensor& tensor = checkpoint.tensor(position);
        const Type type = tensor.storedType();
        if (type->bitsPerWeight() >= 32 || !tensor.name.contains("bias") || !isRoutingBias(tensor))
            continue;
        if (reference && reference->standings[position].kind <= Standing::Kind::Rounded)
            continue;
        findings
            .say(Warning, "routing_bias",
                 msg("Routing biases are stored in %1. Models are trained with them in F32, and rounding them can send "
                     "tokens to other experts.",
                     type->name),
                 checkpoint.identities[position].family)
            .tensors.push_back(position);
    }
}

} // namespace

void checkPrecision(const Checkpoint& checkpoint, const std::set<Family>& allowed, const ReferenceCheck* reference,
                    Findings& findings) {
    const bool isGguf = checkpoint.model->format == Format::Gguf;
    constexpr std::array delicate{Family::Embeddings, Family::LmHead, Family::Norms, Family::Router};
    std::map<Family, std::vector<size_t>> quantized;
    for (size_t position = 0; position < checkpoint.identities.size(); ++position) {
        const Identity& identity = checkpoint.identities[position];
        const bool matters =
            isToBePreserved(identity) || (!isGguf && std::ranges::count(delicate, identity.family) > 0);
        if (matters && isStoredQuantized(checkpoint.tensor(position), identity))
            quantized[identity.family].push_back(position);
    }
    for (auto& [family, tensors] : quantized) {
        std::set<std::string_view> types;
        for (const size_t position : tensors)
            types.insert(checkpoint.tensor(position).storedType()->name);
        QStringList names;
        std::ranges::transform(types, std::back_inserter(names), displayText);
        const QString message =
            msg(allowed.contains(family) ? "%1: quantized to %2, which is allowed." : "%1: quantized to %2.",
                family == Family::Other ? msg("Modules outside the language model") : familyTitle(family),
                formatList(names));
        const bool isGrave = !isGguf && isToBePreserved(checkpoint.identities[tensors.front()]);
        const Finding::Severity severity = allowed.contains(family) ? Info : isGrave ? Fault : Warning;
        findings.say(severity, "quantized", message, family).tensors = std::move(tensors);
    }
    checkRoutingBiases(checkpoint, reference, findings);
}

} // namespace ws::rules
