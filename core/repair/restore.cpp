#include "core/repair/restore.h"

#include "core/analysis/pending.h"
#include "core/edit/checkpoint/quant_config_edits.h"
#include "core/edit/encode/replace_weights.h"
#include "core/edit/history.h"
#include "core/edit/untying.h"
#include "core/model/arithmetic.h"
#include "core/naming/paths.h"
#include "core/naming/routing_bias.h"
#include "core/repair/mend_files.h"
#include "core/repair/restore_settings.h"
#include "core/repair/source_checks.h"

namespace ws {
namespace {

/// What restoring one family takes.
class Restoration {
public:
    Restoration(const Audit& audit, const ReferenceCheck& check, Family family)
        : m_audit(audit),
          m_checkpoint(*audit.checkpoint),
          m_check(check),
          m_reference(*check.reference),
          m_family(family),
          m_isSameLayout(m_checkpoint.model->format == m_reference.model->format &&
                         m_checkpoint.facts.isMlx == m_reference.facts.isMlx),
          m_change(msg("restored from %1", m_reference.model->label())) {
        if (const auto planned = attempt([&] { plan(); }); !planned)
            m_whyNot = planned.error().message();
    }

    const QString& whyNot() const { return m_whyNot; }

    size_t apply(Draft& draft) const {
        m_reference.model->verifyUnchanged();
        verifyFinite(*m_reference.model, m_sources);
        const bool overwrites = std::ranges::any_of(m_weights, [&](const NewWeight& weight) {
            return weight.position && hasOwnValues(m_audit, *weight.position);
        });
        weighSource(draft, m_audit, m_family, overwrites);
        draft.notices += changedSourceNotices(*m_reference.model);
        const bool hadPackedWeights = draft.model.hasPackedWeights();
        // The ignore list goes by the config that the model then has.
        restoreSettings(draft, m_reference, m_family);
        replaceWeights(draft, m_weights, {.endsQuantization = !quantizesMoreThanWeights()});
        dropLeftovers(draft.model);
        HistoryEntry history{.operation = "restore", .source = m_reference.model->label()};
        std::vector<std::string> matrices;
        for (const NewWeight& weight : m_weights) {
            history.tensors.push_back(weight.name);
            history.types.insert(weight.encoded.data.type->name);
            if (weight.encoded.data.shape.size() == 2 && weight.name.ends_with(".weight"))
                matrices.push_back(weight.name);
        }
        if (m_checkpoint.quantConfig && !hadPackedWeights && m_checkpoint.quantConfig->method == Method::Unknown)
            draft.notices += exemptFromQuantConfig(draft.model, matrices);
        if (m_decodes)
            draft.notices << msg("%1 has some of these tensors quantized. They are stored as BF16, but keep that loss.",
                                 m_reference.model->label());
        if (m_family == Family::LmHead && !m_checkpoint.tying.head)
            untieIfBothAreStored(draft, m_checkpoint.tying);
        forgetMendedLosses(draft);
        appendHistory(draft.model, history);
        std::ranges::copy(m_reference.model->inputs, std::back_inserter(draft.model.inputs));
        return m_weights.size();
    }

private:
    using Kind = Standing::Kind;

    bool isMember(const Tensor& tensor, const Identity& identity) const {
        if (m_family == Family::Router)
            return isRoutingBias(tensor);
        return identity.family == m_family && (m_family != Family::Other || isToBePreserved(identity));
    }

    /// Throws a clause.
    void plan() {
        verifyKinship(m_checkpoint, m_reference, m_family);
        std::set<std::string_view> lost;
        for (const ReferenceCheck::Lost& each : m_check.lost)
            lost.insert(each.name);
        const bool isQuantized = std::ranges::any_of(m_check.pairing->pairs, [&](const TensorPair& pair) {
            return pair.tensor && m_checkpoint.identities[pair.position].family == m_family &&
                   m_audit.statuses[pair.position] == Preservation::Quantized;
        });
        for (const TensorPair& pair : m_check.pairing->pairs) {
            if (pair.isSideData || pair.references.empty())
                continue;
            const TensorPtr& source = pair.references.front();
            if (pair.tensor && isMember(*pair.tensor, m_checkpoint.identities[pair.position])) {
                notePrefix(source->name, pair.tensor->name);
                // A quantization may have rescaled the neighbours of its weights, so those that were not compared go
                // too.
                if (isDamaged(pair.position) || (isQuantized && m_check.standings[pair.position].kind == Kind::Unread))
                    replace(pair);
            } else if (pair.tensor && m_family == Family::Mtp && m_checkpoint.identities[pair.position].layer >= 0 &&
                       m_checkpoint.identities[pair.position].tower == Tower::Text) {
                notePrefix(source->name, pair.tensor->name);
            } else if (!pair.tensor && lost.contains(source->name) &&
                       isMember(*source, identify(source->name, m_reference.facts))) {
                add(source);
            }
        }
        if (m_weights.empty())
            fail(m_isQuantizedThere ? "the reference has it quantized"
                                    : "the reference has nothing that would mend it");
        if (m_checkpoint.projector && isTower(m_family))
            fail("it is in %1, which is repaired by itself", m_checkpoint.projector->label());
    }

    bool isDamaged(size_t position) const {
        const Kind kind = m_check.standings[position].kind;
        const Preservation status = m_audit.statuses[position];
        if (m_family == Family::Router)
            return kind == Kind::Rounded || (kind == Kind::Differs && !hasOwnValues(m_audit, position)) ||
                   (kind == Kind::Unread && m_checkpoint.tensor(position).storedType() != types::f32);
        return kind == Kind::Differs || kind == Kind::ShapeDiffers || kind == Kind::Unreadable ||
               (kind == Kind::NotCompared && !m_checkpoint.tensor(position).whyUnusable().isEmpty()) ||
               status == Preservation::Quantized || status == Preservation::Missing ||
               (status == Preservation::Malformed && kind != Kind::Identical);
    }

    /// The two may keep the same modules under different prefixes, both of which load.
    void notePrefix(std::string_view theirs, std::string_view ours) {
        while (lastStepOf(theirs) == lastStepOf(ours) && !theirs.empty() && !ours.empty()) {
            theirs = parentOf(theirs);
            ours = parentOf(ours);
        }
        if (theirs != ours && !m_prefixes)
            m_prefixes = {theirs, ours};
    }

    Encoded copyOf(const Tensor& source) {
        if (const QString reason = source.whyUnusable(); !reason.isEmpty())
            fail("the reference’s %1 cannot be used, as %2", source.name, reason);
        m_decodes = m_decodes || source.packing;
        if (source.packing)
            return {encoded(source.data, types::bf16)};
        return {source.data, source.side.scale ? std::optional(source.side.scale->data) : std::nullopt};
    }

    void replace(const TensorPair& pair) {
        const Tensor& source = *pair.references.front();
        const Identity& identity = m_checkpoint.identities[pair.position];
        // Fewer bits than the checkpoint has are no cure, unless its own values are of no use.
        const bool isUsable = m_audit.statuses[pair.position] == Preservation::Quantized ||
                              m_check.standings[pair.position].kind == Kind::Unread ||
                              hasOwnValues(m_audit, pair.position);
        if (isStoredQuantized(source, identity) && isUsable &&
            source.storedType()->bitsPerWeight() <= pair.tensor->storedType()->bitsPerWeight()) {
            m_isQuantizedThere = true;
            return;
        }
        const bool isAsStored = m_isSameLayout && pair.references.size() == 1 &&
                                identity.tail == identify(source.name, m_reference.facts).tail;
        if (!isAsStored && (!pair.sides || !pair.sides->areDecodable || !pair.doubts.isEmpty() ||
                            pair.likeness == Likeness::ShapeDiffers))
            fail("it is not known how the reference’s %1 becomes %2", source.name, pair.tensor->name);
        Encoded values =
            isAsStored ? copyOf(source) : Encoded{encoded(pair.sides->reference, typeFor(*pair.tensor, source))};
        if (identity.isHead())
            verifyVocabulary(values.data.shape);
        m_sources.push_back(pair.references.front());
        m_weights.push_back(
            {.name = pair.tensor->name, .position = pair.position, .encoded = std::move(values), .change = m_change});
    }

    Type typeFor(const Tensor& ours, const Tensor& source) const {
        const bool isFloat =
            ours.data.type->kind == TypeKind::Float && ours.storedType()->bitsPerWeight() >= 16 && !ours.packing;
        if (m_family == Family::Router || (isFloat && ours.data.type == types::f32))
            return types::f32;
        // llama.cpp takes a kernel in F16 or F32 only.
        if (isFloat && ours.data.shape.size() > 2)
            return ours.data.type;
        return source.storedType()->kind == TypeKind::Float && !isStoredQuantized(source, identify(source.name, {})) &&
                       source.data.type != types::f64
                   ? source.data.type
                   : types::bf16;
    }

    void add(const TensorPtr& source) {
        const bool isGguf = m_checkpoint.model->format == Format::Gguf;
        if (isGguf && isTower(m_family) && !isProjectorFile(*m_checkpoint.model) && !m_checkpoint.projector)
            fail("a GGUF keeps it in an mmproj file, so put the reference’s beside this one");
        const bool isHead = identify(source->name, m_reference.facts).isHead();
        std::string name = m_prefixes && isWithin(source->name, m_prefixes->first)
                               ? movedPath(source->name, m_prefixes->first, m_prefixes->second)
                               : source->name;
        if (isHead) {
            verifyVocabulary(source->data.shape);
            if (const QString reason = whyNotUntied(*m_checkpoint.model, m_checkpoint.tying);
                m_checkpoint.tying.isTied != Answer::No && !reason.isEmpty())
                throw Error(reason);
            if (const std::string own = nameOfUnstoredSide(*m_checkpoint.model, m_checkpoint.tying);
                !m_isSameLayout && !own.empty())
                name = own;
        }
        if (!m_isSameLayout &&
            !(isHead && isHeadAlikeInBoth() && formatHasType(m_checkpoint.model->format, source->data.type)))
            fail("the reference is in another format, so take one that was converted to this one");
        m_sources.push_back(source);
        m_weights.push_back({.name = name, .encoded = copyOf(*source), .change = m_change, .copiedFrom = source});
    }

    /// Few converters do anything to a head.
    bool isHeadAlikeInBoth() const {
        const ConverterSteps* steps = ggufStepsIn(Tower::Text, m_checkpoint.facts.orElse(m_reference.facts));
        const auto touchesHead = [&](const ConverterStep& step) {
            return findStep(steps, step.kind, "output", "lm_head") != nullptr;
        };
        return steps && std::ranges::none_of(*steps, touchesHead);
    }

    void verifyVocabulary(const Shape& head) const {
        const std::optional<size_t> embeddings = m_checkpoint.tying.embeddings;
        const std::optional<size_t> theirs = m_reference.tying.embeddings;
        if (embeddings && theirs && !head.empty() && m_checkpoint.tensor(*embeddings).whyOpaque.isEmpty() &&
            m_checkpoint.tensor(*embeddings).data.shape != m_reference.tensor(*theirs).data.shape)
            fail("the reference’s head is for %1 tokens, and this model has %2", head.front(),
                 m_checkpoint.tensor(*embeddings).data.shape.front());
    }

    bool quantizesMoreThanWeights() const { return m_checkpoint.quantConfig && m_checkpoint.quantConfig->kvCache; }

    /// A module that was stored in a way that we cannot read leaves its codes and scales behind.
    void dropLeftovers(Model& model) const {
        std::set<std::string_view> modules;
        for (const NewWeight& weight : m_weights) {
            if (weight.name.ends_with(".weight"))
                modules.insert(parentOf(weight.name));
        }
        std::unordered_set<uint64_t> leftovers;
        for (const TensorPair& pair : m_check.pairing->pairs) {
            if (!pair.tensor || !pair.references.empty() || pair.isSideData)
                continue;
            const std::string_view name = pair.tensor->name;
            if (modules.contains(parentOf(name)) ||
                (parentOf(name).ends_with(".weight") && modules.contains(parentOf(parentOf(name)))))
                leftovers.insert(pair.tensor->id);
        }
        std::erase_if(model.tensors, [&](const TensorPtr& tensor) { return leftovers.contains(tensor->id); });
    }

    const Audit& m_audit;
    const Checkpoint& m_checkpoint;
    const ReferenceCheck& m_check;
    const Checkpoint& m_reference;
    Family m_family;
    bool m_isSameLayout;
    QString m_change;
    std::vector<NewWeight> m_weights;
    std::vector<TensorPtr> m_sources;
    std::optional<std::pair<std::string_view, std::string_view>> m_prefixes; ///< the reference's, and ours
    bool m_decodes = false;
    bool m_isQuantizedThere = false;
    QString m_whyNot;
};

} // namespace

bool isRestorable(Family family) {
    return isTower(family) || family == Family::Mtp || family == Family::LmHead || family == Family::Router ||
           family == Family::Other;
}

QString whyNotRestored(const Audit& audit, Family family) {
    const ReferenceCheck* check = audit.evidence.referenceCheck.get();
    return check ? Restoration(audit, *check, family).whyNot() : msg("there is no reference");
}

size_t restore(Draft& draft, const Audit& audit, Family family) {
    return Restoration(audit, *audit.evidence.referenceCheck, family).apply(draft);
}

} // namespace ws
