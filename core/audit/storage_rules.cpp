#include "core/audit/rules.h"

namespace ws::rules {

void checkFiles(const Checkpoint& checkpoint, Findings& findings) {
    const Model& model = *checkpoint.model;
    for (const Problem& problem : model.problems) {
        // What contradicts GGUF and leaves the data whole is something that llama.cpp would refuse.
        const std::array severities{Info, Warning, model.format == Format::Gguf ? Warning : Fault, Fault};
        findings.say(severities[static_cast<size_t>(problem.severity)], "files", problem.text);
    }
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

void checkPrecision(const Checkpoint& checkpoint, const std::set<Family>& allowed, Findings& findings) {
    const bool isGguf = checkpoint.model->format == Format::Gguf;
    std::map<Family, std::vector<size_t>> quantized;
    for (size_t position = 0; position < checkpoint.identities.size(); ++position) {
        if (isStoredQuantized(checkpoint.tensor(position), checkpoint.identities[position]))
            quantized[checkpoint.identities[position].family].push_back(position);
    }
    constexpr std::array delicate{Family::Embeddings, Family::LmHead, Family::Norms, Family::Router};
    for (auto& [family, tensors] : quantized) {
        if (!isTower(family) && (isGguf || std::ranges::count(delicate, family) == 0))
            continue;
        std::set<std::string_view> types;
        for (const size_t position : tensors)
            types.insert(checkpoint.tensor(position).storedType()->name);
        QStringList names;
        std::ranges::transform(types, std::back_inserter(names), displayText);
        const QString message =
            msg(allowed.contains(family) ? "%1: quantized to %2, which is allowed." : "%1: quantized to %2.",
                familyTitle(family), formatList(names));
        const Finding::Severity severity = allowed.contains(family)     ? Info
                                           : isTower(family) && !isGguf ? Fault
                                                                        : Warning;
        findings.say(severity, "quantized", message, family).tensors = std::move(tensors);
    }
}

} // namespace ws::rules
