#include "core/architectures/listing.h"
#include "core/audit/layer_runs.h"
#include "core/audit/lost_tensors.h"
#include "core/audit/promises.h"
#include "core/audit/rules.h"
#include "core/naming/paths.h"
#include "core/naming/tower_map.h"

#include <unordered_set>

namespace ws::rules {
namespace {

/// What torch.compile and FSDP put into names, at any depth.
constexpr std::string_view trainingSteps = "_orig_mod _fsdp_wrapped_module _checkpoint_wrapped_module";

/// Where one release or another of transformers, vLLM or MLX keeps a multimodal model's decoder.
constexpr std::string_view usualRoots = "model language_model language_model.model model.language_model";

/// The name without what PEFT, DistributedDataParallel and their like wrap around a model.
std::string unwrapped(std::string_view name) {
    std::string plain;
    for (const std::string_view step : split(name, '.')) {
        if (!hasWord(trainingSteps, step))
            plain.append(plain.empty() ? "" : ".").append(step);
    }
    while (plain.starts_with("module.") || plain.starts_with("base_model.model."))
        plain.erase(0, plain.starts_with("module.") ? 7 : 17);
    return plain;
}

bool loadsAs(std::string_view path, std::string_view listed) {
    return withoutModel(path) == withoutModel(listed);
}

bool endsInPath(std::string_view path, std::string_view end) {
    return path == end || path.ends_with('.' + std::string(end));
}

struct RightName {
    std::string name;
    Finding::Severity severity = Fault;
};

class NameCheck {
public:
    NameCheck(const Checkpoint& checkpoint, const ReferenceCheck* reference, Findings& findings)
        : m_checkpoint(checkpoint),
          m_findings(findings),
          m_towers(*checkpoint.facts.towers),
          m_isListed(anatomy::isBuiltAsListed(checkpoint.config()) && !checkpoint.facts.isMlx),
          m_stored(indexByName(checkpoint.model->tensors)) {
        if (m_isListed)
            findTextRoot();
        if (reference && reference->reference->model->config &&
            reference->reference->facts.isMlx == checkpoint.facts.isMlx)
            noteNamesInReference(*reference);
    }

    void run() {
        for (size_t position = 0; position < m_checkpoint.identities.size(); ++position) {
            const std::string& name = m_checkpoint.tensor(position).name;
            const RightName right = rightNameOf(position);
            if (right.name == name || m_stored.contains(right.name) || isExempt(name))
                continue;
            const Family family = m_checkpoint.identities[position].family;
            const auto [wrongPrefix, rightPrefix] = prefixesOf(name, right.name);
            // The language model's families move together, and are told of together.
            const bool isText = !isToBePreserved(m_checkpoint.identities[position]);
            const Family told = isText ? Family::LanguageModel : family;
            Finding& finding =
                m_findings.say(right.severity, "misplaced",
                               msg(right.severity == Fault ? "%1: saved under a name that the loader does not look for."
                                                           : "%1: saved under a name that not every loader looks for.",
                                   familyTitle(told)),
                               told);
            if (finding.tensors.empty())
                finding.message += ' ' + msg("“%1” should be “%2”.", wrongPrefix, rightPrefix);
            finding.tensors.push_back(position);
            finding.moves.push_back({name, right.name});
        }
    }

private:
    /// The starts of two names, up to the first step after which they are the same.
    static std::pair<std::string_view, std::string_view> prefixesOf(std::string_view wrong, std::string_view right) {
        while (lastStepOf(parentOf(wrong)) == lastStepOf(parentOf(right)) && lastStepOf(wrong) == lastStepOf(right) &&
               !parentOf(right).empty() && !parentOf(wrong).empty()) {
            wrong = parentOf(wrong);
            right = parentOf(right);
        }
        const bool isRenamed = !isWithin(parentOf(wrong), parentOf(right)) &&
                               !isWithin(parentOf(right), parentOf(wrong)) && lastStepOf(wrong) == lastStepOf(right);
        return isRenamed ? std::pair(parentOf(wrong), parentOf(right)) : std::pair(wrong, right);
    }

    void findTextRoot() {
        const anatomy::Decoder& decoder = *m_towers.decoder();
        const std::string stem = unwrapped(m_towers.textLayers());
        const bool isWrapper = !decoder.section.empty();
        const std::vector<std::string_view> listed = split(decoder.layers, ' ');
        const auto loads = [&](std::string_view each) {
            // A bare model is saved without its first step.
            return loadsAs(stem, each) || stem == each.substr(each.find('.') + 1);
        };
        const bool isLaidOutOtherwise =
            m_checkpoint.config()["thinker_config"].exists() && !decoder.section.starts_with("thinker");
        if (stem.empty() || std::ranges::any_of(listed, loads) || isLaidOutOtherwise)
            return;
        const auto afterPrefix =
            std::ranges::find_if(listed, [&](std::string_view each) { return endsInPath(stem, each); });
        const bool isUsual = isWrapper && hasWord(usualRoots, parentOf(stem));
        // A wrapper takes decoders of other types than its default, and those have other names inside. So may a model
        // whose class is not named.
        if (lastStepOf(stem) != lastStepOf(listed.front()) ||
            ((isWrapper || anatomy::classIn(m_checkpoint.config()).empty()) && !isUsual && !stutters(stem) &&
             afterPrefix == listed.end()))
            return;
        // A whole causal model of any type may be wrapped, and the default type's layers may lie deeper in it.
        if (parentOf(stem) == "language_model.model" && isWithin(listed.front(), parentOf(stem)))
            return;
        m_wrongRoot = parentOf(stem);
        m_rightRoot = parentOf(afterPrefix == listed.end() ? listed.front() : *afterPrefix);
        m_rootSeverity = isUsual ? Warning : Fault;
    }

    void noteNamesInReference(const ReferenceCheck& check) {
        for (const TensorPair& pair : check.pairing->pairs) {
            if (pair.tensor && !pair.isSideData && pair.references.size() == 1 &&
                lastStepOf(parentOf(pair.tensor->name)) == lastStepOf(parentOf(pair.references.front()->name)))
                m_namesInReference[pair.position] = pair.references.front()->name;
        }
    }

    /// Nothing where the table does not know the tensor's module.
    std::optional<RightName> listedNameOf(size_t position, const std::string& plain) const {
        const std::string& name = m_checkpoint.tensor(position).name;
        const Identity& identity = m_checkpoint.identities[position];
        if (const auto* place = m_towers.find(name); place && place->second.part) {
            const std::string path = unwrapped(place->first);
            const anatomy::Part& part = *place->second.part;
            const bool loads = loadsAs(path, place->second.listedPath) ||
                               !anatomy::sectionAt(m_checkpoint.config(), part.section).exists();
            return RightName{loads ? plain : movedPath(plain, path, place->second.listedPath)};
        }
        if (isToBePreserved(identity) || (identity.tower == Tower::Mtp && !isWithin(name, m_towers.textLayers())))
            return std::nullopt;
        if (identity.isHead()) {
            const std::string_view module = parentOf(plain);
            const std::vector<std::string_view> heads = split(m_towers.decoder()->head, ' ');
            const bool isSameModule = lastStepOf(module) == lastStepOf(heads.front());
            if (!isSameModule ||
                std::ranges::any_of(heads, [&](std::string_view head) { return loadsAs(module, head); }))
                return RightName{plain};
            return RightName{movedPath(plain, module, heads.front()),
                             hasWord(usualRoots, parentOf(module)) || !module.contains('.') ? Warning : Fault};
        }
        if (m_wrongRoot && isWithin(plain, *m_wrongRoot))
            return RightName{movedPath(plain, *m_wrongRoot, m_rightRoot), m_rootSeverity};
        return RightName{plain};
    }

    /// Whether a step stands twice in a row, as when a wrapper was saved in place of what it wraps.
    static bool stutters(std::string_view name) {
        const std::vector<std::string_view> steps = split(name, '.');
        return std::ranges::adjacent_find(steps) != steps.end();
    }

    RightName rightNameOf(size_t position) const {
        const std::string& name = m_checkpoint.tensor(position).name;
        const std::string plain = unwrapped(name);
        const std::optional<RightName> listed = m_isListed ? listedNameOf(position, plain) : std::nullopt;
        const auto inReference = m_namesInReference.find(position);
        if (inReference == m_namesInReference.end() || inReference->second == name) {
            const RightName own = listed.value_or(RightName{plain});
            return plain == name ? own : RightName{own.name};
        }
        const std::string theirs = unwrapped(inReference->second);
        if (listed && (!stutters(plain) || stutters(theirs)))
            return plain == name ? *listed : RightName{listed->name};
        const bool isUnderPrefix = endsInPath(plain, withoutModel(theirs)) && !loadsAs(plain, theirs);
        const bool isInDecoder = isToBePreserved(m_checkpoint.identities[position]) &&
                                 plain.contains("language_model.") && !theirs.contains("language_model.");
        if (loadsAs(plain, theirs))
            return {plain};
        const bool isUsual =
            hasWord(usualRoots, parentOf(cutAtNumber(plain).stem)) || hasWord(usualRoots, parentOf(parentOf(plain)));
        return {theirs,
                plain != name || isInDecoder || stutters(plain) || (isUnderPrefix && !isUsual) ? Fault : Warning};
    }

    const Checkpoint& m_checkpoint;
    Findings& m_findings;
    const TowerMap& m_towers;
    bool m_isListed;
    NameIndex m_stored;
    std::optional<std::string> m_wrongRoot; ///< of the language model
    std::string m_rightRoot;
    Finding::Severity m_rootSeverity = Fault;
    std::unordered_map<size_t, std::string_view> m_namesInReference;
};

/// What no rule can speak for is never passed, unless the reference has the same.
void checkUnplaced(const Checkpoint& checkpoint, const ReferenceCheck* reference, Findings& findings) {
    const bool isGguf = checkpoint.model->format == Format::Gguf;
    const listing::Row* row = listing::find(checkpoint.model->metadata().string("general.architecture"));
    const bool isLanguageModel =
        isGguf ? isForLlamaCpp(*checkpoint.model) && row : !checkpoint.facts.towers->textLayers().empty();
    const bool isOutlined = isGguf && followsOutline(checkpoint) && !checkpoint.projector;
    for (size_t position = 0; position < checkpoint.identities.size() && isLanguageModel; ++position) {
        const Identity& identity = checkpoint.identities[position];
        const Tensor& tensor = checkpoint.tensor(position);
        const auto* place = isGguf ? nullptr : checkpoint.facts.towers->find(tensor.name);
        const bool isListed = isGguf ? hasWord(row->modules, identity.tail) : place && place->second.part;
        const bool isVouchedFor = reference && reference->standings[position].kind <= Standing::Kind::Rounded;
        const bool needsPlace = identity.family == Family::Other || (isGguf && identity.tower == Tower::Text);
        if (!needsPlace || isListed || isVouchedFor || isExempt(tensor.name) ||
            (!isGguf && identity.tower == Tower::Text && anatomy::isBuiltAsListed(checkpoint.config()) &&
             tensor.data.shape.size() < 2))
            continue;
        // The loader takes more than the converter writes, such as a classifier's head.
        const auto hasIt = [&](const listing::Row& each) { return hasWord(each.modules, identity.tail); };
        const bool isRefused = isOutlined && std::ranges::none_of(listing::all(), hasIt);
        findings
            .say(isRefused ? Fault : Warning, "unplaced",
                 msg(isRefused
                         ? "Some tensors have no place in this architecture, and llama.cpp loads no file with such."
                         : "Some tensors have no place that Weightsmith knows in this model, and are not checked."),
                 identity.family)
            .tensors.push_back(position);
    }
}

} // namespace

void checkNames(const Checkpoint& checkpoint, const ReferenceCheck* reference, Findings& findings) {
    if (!checkpoint.isWholeModel() || (checkpoint.model->format != Format::Gguf && !checkpoint.facts.towers))
        return;
    if (checkpoint.facts.towers)
        NameCheck(checkpoint, reference, findings).run();
    checkUnplaced(checkpoint, reference, findings);
    const auto isOfAdapter = [](const TensorPtr& tensor) {
        return tensor->name.contains(".base_layer.") || tensor->name.contains(".lora_A.");
    };
    if (std::ranges::any_of(checkpoint.model->tensors, isOfAdapter) && anatomy::isBuiltAsListed(checkpoint.config()) &&
        !checkpoint.config()["vision_lora"].exists())
        findings.say(Fault, "unmerged_adapter",
                     msg("It was saved with an adapter that is not merged, so the loader finds "
                         "neither the adapter nor the weights that it wraps."));
}

} // namespace ws::rules
