#include "core/audit/rules.h"

#include "core/architectures/loaded_modules.h"
#include "core/naming/loaded_paths.h"

#include <cmath>
#include <unordered_set>

namespace ws::rules {
namespace {

std::string_view classOf(const Tensor& tensor, const Identity& identity, bool isQuantized) {
    if (!tensor.name.ends_with(".weight") || tensor.data.shape.size() != 2)
        return isQuantized ? "Linear" : "";
    if (isNamedLikeLinear(identity))
        return "Linear";
    const bool isEmbedding = identity.family == Family::Embeddings || identity.tail.contains("embed");
    return isEmbedding ? "Embedding" : isQuantized ? "Linear" : "";
}

bool hasOtherWidth(const Tensor& tensor, const QuantGroup& group) {
    // Narrow integers may lie unpacked in bytes.
    const double bits = std::floor(tensor.storedType()->bitsPerWeight());
    return tensor.whyOpaque.isEmpty() && group.weights && group.weights->bits > 0 &&
           bits != static_cast<double>(group.weights->bits) &&
           (group.weights->isFloat || tensor.storedType()->name != "INT8");
}

bool hasInputScale(const Tensor& tensor) {
    const auto isInputScale = [](const TensorPtr& part) {
        return std::ranges::any_of(std::array{"input_scale", "input_global_scale", "activation_scale"},
                                   [&](const char* ending) { return part->name.ends_with(ending); });
    };
    return tensor.packing && std::ranges::any_of(tensor.packing->parts, isInputScale);
}

std::string pathOf(std::string_view name) {
    name.remove_prefix(name.rfind('/') + 1);
    return std::string(name.ends_with(".weight") ? name.substr(0, name.size() - 7) : name);
}

class QuantConfigCheck {
public:
    QuantConfigCheck(const Checkpoint& checkpoint, const QuantConfig& quantConfig, Findings& findings)
        : m_checkpoint(checkpoint), m_quantConfig(quantConfig), m_findings(findings) {
        const LoadedPaths loaded(checkpoint.config());
        for (size_t position = 0; position < checkpoint.identities.size(); ++position) {
            const Identity& identity = checkpoint.identities[position];
            const bool isQuantized = isStoredQuantized(checkpoint.tensor(position), identity);
            if (identity.suffix != "weight")
                continue;
            m_weights.push_back({position,
                                 {pathOf(checkpoint.tensor(position).name),
                                  classOf(checkpoint.tensor(position), identity, isQuantized)},
                                 isQuantized});
            m_weights.back().module.addPath(loaded.of(m_weights.back().module.paths().front()));
            if (checkpoint.tensor(position).data.shape.size() == 3 &&
                checkpoint.tensor(position).name.ends_with(".weight"))
                m_weights.back().module.addPathsOfUnstackedExperts();
            if (isQuantized)
                m_quantizedTails.insert(identity.tail);
        }
        // ModelOpt may leave all of them out.
        m_needsInputScales = quantConfig.method != Method::ModelOpt ||
                             std::ranges::any_of(checkpoint.model->tensors,
                                                 [](const TensorPtr& tensor) { return hasInputScale(*tensor); });
    }

    void run() {
        const bool promisesWeights =
            m_quantConfig.status.empty() ? m_quantConfig.format != "dense" : m_quantConfig.status == "compressed";
        if (!promisesWeights && m_quantizedTails.empty()) {
            if (std::ranges::any_of(m_quantConfig.groups,
                                    [](const QuantGroup& group) { return group.weights.has_value(); }))
                m_findings.say(
                    Warning, "not_compressed",
                    msg("The quantization config’s status is “%1”: the weights are not stored quantized yet.",
                        m_quantConfig.status.empty() ? m_quantConfig.format : m_quantConfig.status));
        } else {
            checkWeights();
            checkCacheScales();
            if (m_quantizedTails.empty() &&
                std::ranges::any_of(m_quantConfig.groups,
                                    [](const QuantGroup& group) { return group.weights.has_value(); }) &&
                m_checkpoint.model->isComplete())
                m_findings.say(Warning, "not_compressed",
                               msg("There is a quantization config, but no weight is quantized."));
        }
        // A pattern may be meant for tensors that cannot be read.
        if (!m_checkpoint.model->isComplete())
            return;
        try {
            checkPatterns();
        } catch (const UndecidedPattern& error) {
            sayUndecided(error);
        }
    }

private:
    struct Weight {
        size_t position;
        Module module;
        bool isQuantized;
    };

    void report(Finding::Severity severity, const char* rule, const Weight& weight, const QString& text) {
        const Family family = m_checkpoint.identities[weight.position].family;
        m_findings.say(severity, rule, msg("%1: %2", familyTitle(family), text), family)
            .tensors.push_back(weight.position);
    }

    /// Methods that list no targets quantize the layers of the language model, and skip some modules without a word.
    bool isImpliedTarget(const Weight& weight, const QuantGroup& group) const {
        const Identity& identity = m_checkpoint.identities[weight.position];
        const uint64_t groupSize = m_quantConfig.method == Method::Mlx && group.weights ? group.weights->groupSize : 0;
        if (identity.family != Family::LanguageModel || weight.module.className() != "Linear" ||
            (groupSize > 0 && rowLength(m_checkpoint.tensor(weight.position).data.shape) % groupSize != 0))
            return false;
        return m_quantizedTails.contains(identity.tail) ||
               hasWord("attn_q attn_k attn_v attn_qkv attn_output ffn_gate ffn_up ffn_down ffn_gate_exps ffn_up_exps "
                       "ffn_down_exps",
                       identity.role);
    }

    void checkQuantized(const Weight& weight, const QuantGroup& group) {
        const Tensor& tensor = m_checkpoint.tensor(weight.position);
        // Without `expert_dtype`, vLLM takes DeepSeek-V4's experts to be in FP4.
        const bool hasOpenWidth = m_quantConfig.method == Method::BlockFp8 && m_quantConfig.expertType.empty() &&
                                  m_checkpoint.identities[weight.position].tail.contains("experts.");
        if (hasOtherWidth(tensor, group) && !hasOpenWidth)
            report(Fault, "other_scheme", weight,
                   msg("stored as %1 where the quantization config says %2.", tensor.storedType()->name, group.scheme));
        else if (m_needsInputScales && group.inputs && group.inputs->dynamic != "true" && tensor.packing &&
                 tensor.whyUnusable().isEmpty() && !hasInputScale(tensor))
            report(Fault, "scales", weight,
                   msg("the quantization config quantizes inputs with a stored scale, and that is missing."));
    }

    /// ModelOpt may leave them out, and then means 1.
    void checkCacheScales() {
        if (m_quantConfig.method != Method::CompressedTensors || !m_quantConfig.kvCache ||
            m_quantConfig.kvCache->dynamic == "true" || !m_checkpoint.model->isComplete())
            return;
        std::map<int, int> scalesByLayer;
        for (const Identity& identity : m_checkpoint.identities) {
            if (identity.tower == Tower::Text && identity.role == "attn_k")
                scalesByLayer.try_emplace(identity.layer);
            else if (identity.tower == Tower::Text &&
                     (identity.tail.ends_with(".k_scale") || identity.tail.ends_with(".v_scale")))
                ++scalesByLayer[identity.layer];
        }
        std::vector<int> lacking;
        for (const auto& [layer, scales] : scalesByLayer) {
            if (scales < 2)
                lacking.push_back(layer);
        }
        if (!lacking.empty())
            m_findings.say(
                Fault, "scales",
                msg("The quantization config quantizes the KV cache, but k_scale or v_scale is missing in layers %1.",
                    formatRanges(lacking)),
                Family::LanguageModel);
    }

    void checkWeights() {
        for (const Weight& weight : m_weights) {
            try {
                checkWeight(weight);
            } catch (const UndecidedPattern& error) {
                sayUndecided(error).tensors.push_back(weight.position);
            }
        }
    }

    Finding& sayUndecided(const UndecidedPattern& error) {
        return m_findings.say(
            Warning, "undecided_pattern",
            msg("%1 What depends on that in the quantization config is not checked.", error.message()));
    }

    void checkIgnored(const Weight& weight) {
        if (weight.isQuantized && m_quantConfig.method == Method::ModelOpt &&
            !m_quantConfig.isIgnoredByEveryLoader(weight.module)) {
            report(Warning, "ignored_by_some_loaders", weight,
                   msg("quantized, but vLLM finds an entry of the ignore list inside its name, and so expects it "
                       "unquantized."));
            return;
        }
        if (weight.isQuantized) {
            report(Fault, "ignored_but_quantized", weight,
                   msg("quantized although the quantization config ignores it."));
            return;
        }
        const QuantGroup* group = m_quantConfig.ignoredByOthers ? m_quantConfig.groupFor(weight.module) : nullptr;
        if (group && isImpliedTarget(weight, *group) && !m_quantConfig.isIgnoredByEveryLoader(weight.module))
            report(Warning, "ignored_by_some_loaders", weight,
                   msg("not quantized, and loaders differ on whether the quantization config ignores it. List the "
                       "module by its whole path."));
    }

    void checkWeight(const Weight& weight) {
        const Identity& identity = m_checkpoint.identities[weight.position];
        const size_t rank = m_checkpoint.tensor(weight.position).data.shape.size();
        if ((rank < 2 && !weight.isQuantized) || (m_quantConfig.isForTextOnly && isTower(identity.family)))
            return;
        if (m_quantConfig.isIgnoredByAnyLoader(weight.module)) {
            checkIgnored(weight);
            return;
        }
        const QuantGroup* group = m_quantConfig.groupFor(weight.module);
        const bool isTargeted = group && !group->scheme.empty();
        if (weight.isQuantized) {
            if (!isTargeted)
                report(Fault, "untargeted_but_quantized", weight,
                       msg("quantized although the quantization config does not target it."));
            else
                checkQuantized(weight, *group);
        } else if (isTargeted && (group->targets.patterns().empty() ? isImpliedTarget(weight, *group) : rank <= 3)) {
            report(Fault, "targeted_but_not_quantized", weight,
                   msg("not quantized although the quantization config targets it."));
        } else if (rank == 3 && identity.role.ends_with("_exps") &&
                   m_quantConfig.groupFor({weight.module.paths().front(), "Linear"})) {
            report(Warning, "fused_experts", weight,
                   msg("the fused experts are not quantized. They are no Linear modules, so the quantization config "
                       "passes them by."));
        }
    }

    /// The modules that have no tensor named after them: a tied head, and the owners of bare parameters.
    std::vector<Module> bareModules() const {
        std::vector<Module> modules{
            {"lm_head", "Linear"}, {"language_model.lm_head", "Linear"}, {"proj_out", "Linear"}};
        for (const std::string_view head : anatomy::LoadedModules(m_checkpoint.config()).heads())
            modules.emplace_back(std::string(head), "Linear");
        for (const Weight& weight : m_weights) {
            const std::string& path = weight.module.paths().front();
            if (!m_checkpoint.tensor(weight.position).name.ends_with(".weight"))
                modules.emplace_back(path.substr(0, path.rfind('.')), "");
        }
        return modules;
    }

    void checkPatterns() {
        const std::vector<Module> bare = bareModules();
        std::vector<const Module*> modules;
        modules.reserve(bare.size() + m_weights.size());
        for (const Module& module : bare)
            modules.push_back(&module);
        for (const Weight& weight : m_weights)
            modules.push_back(&weight.module);
        checkList(m_quantConfig.ignored, modules, "The ignore pattern “%1” matches no module.");

        PatternList targets;
        for (const QuantGroup& group : m_quantConfig.groups) {
            if (!group.weights || m_quantConfig.method == Method::Mxfp4 || m_quantConfig.method == Method::BlockFp8)
                continue;
            for (const ModulePattern& pattern : group.targets.patterns())
                targets.add(pattern);
        }
        checkList(targets, modules, "The target “%1” matches no module.");
    }

    void checkList(const PatternList& list, const std::vector<const Module*>& modules, const char* whenUnmatched) {
        const std::vector<const ModulePattern*> unmatched = list.unmatchedAmong(modules);
        for (const ModulePattern& pattern : list.patterns()) {
            if (const QString fault = pattern.fault(); !fault.isEmpty())
                m_findings.say(Warning, "dead_pattern",
                               msg("The pattern “%1” is no regular expression: %2.", pattern.text(), fault));
            else if (pattern.kind() == ModulePattern::Kind::Class && !hasWord("Linear Embedding", pattern.text()))
                m_findings.say(
                    Info, "unknown_class",
                    msg("“%1” names a class. Files do not record classes, so it is not checked.", pattern.text()));
            else if (std::ranges::binary_search(unmatched, &pattern))
                m_findings.say(Warning, "dead_pattern", msg(whenUnmatched, pattern.text()));
        }
    }

    const Checkpoint& m_checkpoint;
    const QuantConfig& m_quantConfig;
    Findings& m_findings;
    std::vector<Weight> m_weights;
    std::unordered_set<std::string_view> m_quantizedTails;
    bool m_needsInputScales = true;
};

} // namespace

void checkQuantConfig(const Checkpoint& checkpoint, Findings& findings) {
    const std::optional<QuantConfig>& quantConfig = checkpoint.quantConfig;
    if (quantConfig && quantConfig->method == Method::Unknown) {
        findings.say(
            Warning, "unknown_method",
            msg("Weightsmith does not know the quantization method “%1”, so the quantization config is not checked.",
                quantConfig->methodName));
    } else if (quantConfig) {
        QuantConfigCheck(checkpoint, *quantConfig, findings).run();
    } else if (checkpoint.model->config) {
        for (size_t position = 0; position < checkpoint.identities.size(); ++position) {
            if (checkpoint.tensor(position).packing)
                findings
                    .say(Warning, "no_recipe",
                         msg("Weights are packed, but the config names no quantization, so loaders will not unpack "
                             "them."))
                    .tensors.push_back(position);
        }
    }
}

} // namespace ws::rules
