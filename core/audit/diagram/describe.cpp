#include "core/audit/diagram/placing.h"
#include "core/audit/promises.h"

namespace ws::diagram {
namespace {

/// A file may declare any number of layers.
constexpr uint64_t mostMissingLayers = 4096;
constexpr uint64_t highestLayer = 1'000'000;

constexpr Condition missing{Preservation::Missing};

struct BlockDraft {
    Block::Presence presence = Block::Presence::Stored;
    Verdict verdict = Verdict::Pass;
    bool isIncomplete = false;
    bool hasUnlocatedLoss = false; ///< a finding says that something is missing, and not where
    Contents outside;
    std::map<std::string, std::map<int, Contents>> runs;

    Contents& at(const std::string& run, int layer) { return layer < 0 ? outside : runs[run][layer]; }

    /// The run that the settings and the findings count the layers of.
    std::string mainRun() const {
        const auto longest = std::ranges::max_element(runs, {}, [](const auto& run) { return run.second.size(); });
        return runs.empty() || runs.contains({}) ? std::string() : longest->first;
    }

    bool lacksSomeOf(int layer) const {
        return std::ranges::any_of(runs | std::views::values, [layer](const std::map<int, Contents>& layers) {
            return layers.contains(layer) && layers.at(layer).totals.lacksSome();
        });
    }

    bool hasTensors() const {
        const auto holdsSome = [](const auto& layer) { return !layer.second.tensors.empty(); };
        return !outside.tensors.empty() ||
               std::ranges::any_of(runs, [&](const auto& run) { return std::ranges::any_of(run.second, holdsSome); });
    }
};

Block blockFrom(const BlockKey& key, BlockDraft draft) {
    Block block{key.place, titleOf(key), draft.isIncomplete ? Block::Presence::Stored : draft.presence, draft.verdict};
    for (auto& [run, layers] : draft.runs) {
        for (auto& [layer, contents] : layers)
            block.stripes.push_back({run, layer, std::move(contents)});
    }
    std::ranges::stable_sort(block.stripes, {}, [](const Stripe& stripe) { return rankOfRun(stripe.run); });
    if (block.stripes.empty() && key.place == Place::Layers && !draft.outside.tensors.empty() && !draft.isIncomplete)
        block.title = familyTitle(Family::Norms);
    if (block.stripes.empty() && draft.isIncomplete && draft.outside.tensors.empty())
        draft.outside.totals.conditions.try_emplace(missing);
    // A tower starts with its patch embedding, and the layers end in their last norm.
    if (block.stripes.empty() || !draft.outside.totals.conditions.empty())
        block.stripes.insert(key.place < Place::Layers ? block.stripes.begin() : block.stripes.end(),
                             {.contents = std::move(draft.outside)});
    block.totals = totalsOf(block.stripes);
    if (draft.isIncomplete)
        block.totals.conditions.try_emplace(missing);
    return block;
}

class Describer {
public:
    Describer(const Model& model, const std::vector<Identity>& identities, const ModelFacts& facts)
        : m_model(model), m_identities(identities), m_placer(model, identities, facts) {}

    void addTensor(size_t position, Preservation status, Verdict verdict) {
        const Tensor& tensor = *m_model.tensors[position];
        const Identity& identity = m_identities[position];
        BlockDraft& block = m_blocks[m_placer.blockOf(tensor.name, identity)];
        block.verdict = std::max(block.verdict, verdict);
        Contents& contents = block.at(m_placer.runOf(tensor.name, identity), identity.layer);
        contents.tensors.push_back(position);
        // What is cut off has a header and no values, so it has no type to show.
        const bool isMissing = status == Preservation::Missing;
        contents.totals.conditions[{status, verdict == Verdict::Fail && !isMissing}].add(tensor);
        if (!isMissing)
            contents.totals.types[tensor.storedType()].add(tensor);
    }

    void addWhatIsMissing(const Audit& audit) {
        if (const ReferenceCheck* check = audit.evidence.referenceCheck.get())
            addLost(*check);
        for (const Checkpoint::Absent& absent : audit.checkpoint->absent)
            addAbsent(absent.name, absent.identity);
        for (const Finding& finding : audit.findings)
            addAbsentNames(finding, audit.checkpoint->facts);
        if (m_placer.goesByModule())
            return;
        for (const FamilyAudit& family : audit.families) {
            if (family.status == Preservation::Missing) {
                BlockDraft& block = m_blocks[{placeOf(family.family)}];
                block.isIncomplete = true;
                block.verdict = std::max(block.verdict, family.verdict);
            }
        }
        for (const Finding& finding : audit.findings)
            addFinding(finding, audit.checkpoint->facts);
        addDeclaredLayers({Family::LanguageModel, audit.checkpoint->facts.textLayers});
        const std::vector<Promise> promises = promisesOf(*audit.checkpoint);
        for (const Promise& promise : promises) {
            // Of several modules in one family, we cannot tell which the stored layers are.
            if (std::ranges::count(promises, promise.family, &Promise::family) == 1)
                addDeclaredLayers(promise);
        }
    }

    void addTiedEnd(const Tying& tying) {
        const BlockKey end{tying.head ? Place::Embeddings : Place::Head};
        const std::optional<size_t> shared = tying.servingHead();
        if (tying.isTied != Answer::Yes || !shared || !m_blocks.contains({Place::Layers}))
            return;
        const auto [entry, isNew] = m_blocks.try_emplace(end);
        BlockDraft& block = entry->second;
        if (isNew || (block.presence == Block::Presence::NotFound && !block.isIncomplete)) {
            block.presence = Block::Presence::Tied;
            block.outside.tensors = {*shared};
        }
    }

    Diagram finish() {
        Diagram diagram;
        for (auto& [key, draft] : m_blocks)
            diagram.blocks.push_back(blockFrom(key, std::move(draft)));
        return diagram;
    }

private:
    /// `isForeign` if the name is another format's, whose runs of layers have other names too.
    void addAbsent(const std::string& name, const Identity& identity, uint64_t parameters = 0, bool isForeign = false) {
        if (!m_absent.insert(name).second)
            return;
        BlockDraft& block = m_blocks[m_placer.blockOf(name, identity)];
        const std::string run = m_placer.runOf(name, identity);
        const bool joinsMainRun = isForeign && !block.runs.contains(run) && block.hasTensors();
        Contents& contents = block.at(joinsMainRun ? block.mainRun() : run, identity.layer);
        contents.absent.push_back(name);
        contents.totals.add({.conditions = {{missing, {.tensors = 1, .parameters = parameters}}}});
    }

    void addLost(const ReferenceCheck& check) {
        const Checkpoint& reference = *check.reference;
        const NameIndex positions = check.lost.empty() ? NameIndex() : indexByName(reference.model->tensors);
        for (const ReferenceCheck::Lost& lost : check.lost) {
            if (!lost.isCertain)
                continue;
            const auto found = positions.find(lost.name);
            const bool isKnown = found != positions.end();
            Identity identity = isKnown ? reference.identities[found->second] : identify(lost.name, reference.facts);
            identity.family = lost.family;
            addAbsent(lost.name, identity, isKnown ? reference.tensor(found->second).data.elements() : 0,
                      reference.model->format != m_model.format);
        }
    }

    static bool isAboutAbsence(const Finding& finding) { return hasWord("missing lost", finding.rule); }

    void addAbsentNames(const Finding& finding, const ModelFacts& facts) {
        if (!isAboutAbsence(finding))
            return;
        for (const std::string& name : finding.absent) {
            Identity identity = identify(name, facts);
            identity.family = finding.family.value_or(identity.family);
            addAbsent(name, identity);
            Verdict& verdict = m_blocks[m_placer.blockOf(name, identity)].verdict;
            verdict = std::max(verdict, static_cast<Verdict>(finding.severity));
        }
    }

    /// A finding that names no tensor is about its whole family.
    void addFinding(const Finding& finding, const ModelFacts& facts) {
        if (!finding.family || !finding.tensors.empty() || finding.severity == Finding::Severity::Info)
            return;
        if (finding.family == Family::Other && !m_blocks.contains({Place::Other}))
            return;
        const auto [entry, isNew] = m_blocks.try_emplace({placeOf(*finding.family)});
        BlockDraft& block = entry->second;
        block.verdict = std::max(block.verdict, static_cast<Verdict>(finding.severity));
        if (!isAboutAbsence(finding)) {
            block.presence = isNew ? Block::Presence::NotFound : block.presence;
            return;
        }
        block.isIncomplete = true;
        block.hasUnlocatedLoss = block.hasUnlocatedLoss || (finding.layers.empty() && finding.absent.empty());
        // MTP layers may be counted from 0, and their tensors go on from the last text layer.
        const auto first =
            static_cast<int>(finding.family == Family::Mtp ? std::min(facts.textLayers, highestLayer) : 0);
        const std::string run = block.mainRun();
        for (const int number : finding.layers | std::views::take(mostMissingLayers)) {
            const int layer = number < first ? first + number : number;
            // The names of what is absent have told the run, which a number does not.
            if (!block.lacksSomeOf(layer))
                block.at(run, layer).totals.conditions.try_emplace(missing);
        }
    }

    /// Only where the audit has found something to be missing without saying where, and the layers can be counted.
    void addDeclaredLayers(const Promise& promise) {
        const auto found = m_blocks.find({placeOf(promise.family)});
        if (found == m_blocks.end())
            return;
        BlockDraft& block = found->second;
        const bool hasNoNumbers = block.runs.empty() && block.hasTensors() && promise.family != Family::LanguageModel;
        const bool isGone = block.isIncomplete && !block.hasTensors();
        if ((!block.hasUnlocatedLoss && !isGone) || block.runs.size() > 1 || hasNoNumbers)
            return;
        const std::string run = block.mainRun();
        for (uint64_t index = 0; index < std::min(promise.layers, mostMissingLayers); ++index) {
            Totals& totals = block.at(run, static_cast<int>(std::min(promise.firstLayer, highestLayer) + index)).totals;
            if (totals.conditions.empty())
                totals.conditions.try_emplace(missing);
        }
    }

    const Model& m_model;
    const std::vector<Identity>& m_identities;
    Placer m_placer;
    std::map<BlockKey, BlockDraft> m_blocks;
    std::unordered_set<std::string> m_absent;
};

} // namespace

Diagram describe(const Model& model, const Inventory& inventory) {
    Describer describer(model, inventory.identities, inventory.facts);
    for (size_t position = 0; position < model.tensors.size(); ++position)
        describer.addTensor(position, Preservation::Preserved, Verdict::Pass);
    describer.addTiedEnd(tyingOf(model, inventory.identities));
    return describer.finish();
}

Diagram describe(const Audit& audit) {
    std::vector<Verdict> verdicts(audit.statuses.size(), Verdict::Pass);
    for (const Finding& finding : audit.findings) {
        if (audit.blamesOnlyTheConfig(finding))
            continue;
        for (const size_t position : finding.tensors)
            verdicts[position] = std::max(verdicts[position], static_cast<Verdict>(finding.severity));
    }
    const Checkpoint& checkpoint = *audit.checkpoint;
    Describer describer(*checkpoint.model, checkpoint.identities, checkpoint.facts);
    for (size_t position = 0; position < verdicts.size(); ++position)
        describer.addTensor(position, audit.statuses[position], verdicts[position]);
    describer.addWhatIsMissing(audit);
    describer.addTiedEnd(checkpoint.tying);
    return describer.finish();
}

} // namespace ws::diagram
