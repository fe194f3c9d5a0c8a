#include "core/edit/cast/cast.h"

#include "core/analysis/type_trials.h"
#include "core/base/hints.h"
#include "core/edit/cast/adapter_base.h"
#include "core/edit/cast/cast_checks.h"
#include "core/edit/cast/cast_sides.h"
#include "core/edit/cast/cast_values.h"
#include "core/edit/cast/tokenizer_change.h"
#include "core/edit/history.h"
#include "core/edit/tensor_edits.h"
#include "core/edit/untying.h"
#include "core/formats/adapter/folding.h"

namespace ws {
namespace {

using Status = CastRow::Status;

struct MatchWords {
    const char* name;
    const char* text;
};

constexpr std::array<MatchWords, 6> matchWords{{
    {"name", "same name"},
    {"role", "same role"},
    {"prefix", "other prefix"},
    {"head", "the head"},
    {"manual", "by hand"},
    {"added", "new tensor"},
}};

/// Everything that goes into one tensor of the result.
struct Destination {
    std::string name;
    bool isNew = false;
    std::vector<Delivery> deliveries;
};

std::vector<Destination> destinationsOf(const std::vector<Route>& routes, const Model& target) {
    std::vector<Destination> destinations;
    std::unordered_map<std::string, size_t> byName;
    const auto deliver = [&](const Route& route, const Link* link) {
        const std::string& name = link && route.newName.empty() ? target.tensors[link->target]->name : route.newName;
        const auto [entry, added] = byName.try_emplace(name, destinations.size());
        if (added)
            destinations.push_back({name, !link || !route.newName.empty()});
        destinations[entry->second].deliveries.push_back({&route, link});
    };
    for (const Route& route : routes) {
        if (route.row.status != Status::Cast)
            continue;
        if (route.links.empty())
            deliver(route, nullptr);
        for (const Link& link : route.links)
            deliver(route, &link);
    }
    return destinations;
}

class Planner {
public:
    Planner(const CastInputs& inputs, const CastOptions& options)
        : m_inputs(inputs),
          m_options(options),
          m_voice(inputs.voice),
          m_target(*inputs.target),
          m_facts(sharedFacts()),
          m_matcher(m_target, m_facts),
          m_tying(tyingOf(m_target, m_matcher.identities())),
          m_targetNames(indexByName(m_target.tensors)),
          m_history{.operation = m_voice.isDelta ? "fuse" : "cast",
                    .source = m_voice.model->label(),
                    .fingerprint = m_voice.fingerprint,
                    .strength = options.strength} {}

    CastPlan run() {
        if (!checkCastInputs(m_inputs, m_options, m_facts, m_plan))
            return std::move(m_plan);
        m_routing = routeVoice(m_inputs, m_options, m_facts, m_matcher, m_tying, m_plan);
        const std::vector<Route>& routes = m_routing.routes;
        for (const Route& route : routes) {
            if (route.row.status != Status::Cast)
                m_plan.rows.push_back(route.row);
        }
        std::vector<Destination> destinations = destinationsOf(routes, m_target);
        ValueCaster caster(m_inputs, m_options, m_facts, m_matcher, destinations.size());
        for (Destination& destination : destinations)
            fill(destination, caster);
        orderRows();
        askAboutModels(m_inputs, m_options, m_touchesVocabulary, m_plan);
        askAboutEarlierFuse();
        if (m_options.reproducesTune(m_voice) || (m_voice.kind == VoiceKind::WholeModel && m_weights.size() > 2))
            m_carriesTokenizer = planTokenizer(m_inputs, m_options, vocabularyRows(), m_plan);
        caster.report(m_plan);
        reportFailures();
        finish();
        return std::move(m_plan);
    }

private:
    ModelFacts sharedFacts() const {
        ModelFacts facts = m_inputs.targetFacts.orElse(m_voice.facts);
        if (!m_options.architecture.empty())
            facts.setArchitecture(m_options.architecture);
        return facts;
    }

    QString strengthText() const {
        return m_options.strength == 1 ? QString() : msg(" at %1%", QString::number(100 * m_options.strength, 'g', 4));
    }

    void fill(Destination& destination, ValueCaster& caster) {
        const Result<NewWeight> cast = attempt([&] {
            NewWeight made = caster.cast(destination.name, destination.deliveries);
            accept(destination, made);
            return made;
        });
        throwIfJobStopped();
        CastRow outcome{.status = cast ? Status::Cast : Status::Failed, .target = destination.name};
        if (cast) {
            const Encoded& result = cast->encoded;
            const Tensor* packed =
                result.packing ? m_target.tensors[destination.deliveries.front().link->target].get() : nullptr;
            outcome.type = packed ? packed->storedType() : result.data.type;
            outcome.bytes = packed ? packed->storedSize() : result.data.bytes;
            outcome.values = result.values();
            outcome.isBlend = cast->beforeBlend != nullptr;
            describeOldSide(outcome, destination, caster);
        } else {
            outcome.error = cast.error().message();
        }
        const Route* previous = nullptr;
        for (const auto& [route, link, steps, survival, movement] : destination.deliveries) {
            if (std::exchange(previous, route) == route) {
                std::optional<double>& least = m_plan.rows.back().survival;
                least = survival && least ? std::min(survival, least) : std::max(survival, least);
                if (std::optional<Movement>& sum = m_plan.rows.back().movement; sum && movement)
                    sum->add(*movement);
                continue;
            }
            CastRow& row = m_plan.rows.emplace_back(outcome);
            row.source = route->row.source;
            row.matchedBy = link ? link->kind : MatchKind::Added;
            row.steps = steps;
            row.survival = survival;
            row.movement = movement;
            // The part of the distance that is only the old rounding error is meant to vanish.
            if (row.countsOldRounding && !row.isBlend && survival < leastSurvival)
                row.survival.reset();
            row.oldType = destination.isNew ? nullptr : m_target.tensors[link->target]->storedType();
        }
    }

    void describeOldSide(CastRow& row, const Destination& destination, const ValueCaster& caster) {
        const Delivery& first = destination.deliveries.front();
        if (!first.link || !m_target.tensors[first.link->target]->whyUnusable().isEmpty())
            return;
        const Tensor& old = *m_target.tensors[first.link->target];
        row.oldValues = unrounded(caster.baseFor(destination.deliveries).values());
        row.isHead = first.route->isHead || (first.link->target == m_tying.servingHead() && !m_plan.tiedHead);
        if (!isQuantized(old.storedType()) || old.data.source->unencoded())
            return;
        row.countsOldRounding = first.route->arrival == Route::Arrival::Replacing;
        m_plan.advice = msg("%1 is quantized. Starting from the 16-bit model, and quantizing afterwards, gives a "
                            "smaller and better result.",
                            m_target.label());
    }

    QString unpackingText(const Tensor& old, Type type) const {
        if (m_options.onlyType)
            return msg("The swapped weights need no scales, so their scale tensors go");
        const QString text = msg("%1 becomes %2, and its scale tensors go", old.storedType()->name, type->name);
        if (!old.packing->coding)
            return msg("Weightsmith does not write packed weights of this layout, so %1", text);
        return m_options.type.kind == TypeRequest::Kind::Keep ? text + hint(Hint::StayPacked) : text;
    }

    /// Throws a clause if the weight has no place in the target.
    void accept(const Destination& destination, NewWeight weight) {
        const Link* link = destination.deliveries.front().link;
        if (destination.isNew) {
            if (m_targetNames.contains(destination.name))
                fail("%1 already has another tensor of that name", m_target.label());
            shardForNewTensor(m_target, destination.name);
        } else {
            weight.position = link->target;
        }
        if (const std::string name = gguf::scaleNameFor(weight.name);
            weight.encoded.scale && m_targetNames.contains(name))
            fail("its scale would replace %1, which is no such scale; choose another type", name);
        const Tensor* old = weight.position ? m_target.tensors[*weight.position].get() : nullptr;
        const Type type = old && weight.encoded.packing ? old->storedType() : weight.encoded.data.type;
        if (old && old->packing && !weight.encoded.packing)
            m_unpacked.add(unpackingText(*old, type), old->name);
        m_touchesVocabulary =
            m_touchesVocabulary || (link && (link->target == m_tying.head || link->target == m_tying.embeddings));
        weight.change =
            msg(m_voice.isDelta ? "fused with %1" : "cast from %1", m_voice.model->label()) + strengthText();
        m_history.tensors.push_back(destination.name);
        m_history.types.insert(type->name);
        m_weights.push_back(std::move(weight));
    }

    /// A model that stores its one matrix as the head keeps that as its embeddings when it is given a head of its own.
    /// The same goes for the head of one whose embeddings alone were tuned.
    void keepOtherSide() {
        const bool speaks = m_options.speak && m_plan.tiedHead && m_tying.head && !m_options.reproducesTune(m_voice);
        const std::optional<size_t> position = m_tying.servingHead();
        if (!position || (!speaks && !m_routing.needsCopy))
            return;
        const std::string name = nameOfUnstoredSide(m_target, m_tying);
        const Tensor& shared = *m_target.tensors[*position];
        if (std::ranges::count(m_weights, name, &NewWeight::name) == 0)
            m_weights.push_back(
                {.name = name,
                 .encoded = {shared.packing ? encoded(shared.data, types::bf16) : shared.data, std::nullopt,
                             msg(m_tying.head ? "The old head stays in the model as its embeddings"
                                              : "The old embeddings stay in the model as its head")},
                 .change = msg("copied from %1", shared.name)});
    }

    /// Faults first, so that they are seen together; then the voice's order.
    void orderRows() {
        std::unordered_map<const Tensor*, size_t> positions;
        for (const TensorPtr& tensor : m_voice.tensors)
            positions.emplace(tensor.get(), positions.size());
        std::ranges::stable_sort(m_plan.rows, {}, [&](const CastRow& row) {
            return std::pair(row.error.isEmpty(), positions[row.source.get()]);
        });
    }

    void askAboutEarlierFuse() {
        const std::set<std::string> fused =
            m_voice.isDelta ? tensorsFusedWith(m_target, m_voice.fingerprint) : std::set<std::string>();
        const auto isFused = [&](const std::string& name) { return fused.contains(name); };
        // A spoken head starts from the embeddings, and so from whatever was fused into them.
        const bool startsFused = m_options.speak && m_plan.tiedHead && !fused.empty();
        if (startsFused || std::ranges::any_of(m_history.tensors, isFused))
            m_plan.questions.push_back({Question::Kind::AlreadyFused,
                                        msg("This %1 was already fused into %2. Add it again?",
                                            m_voice.model->adapter ? msg("adapter") : msg("delta"), m_target.label())});
    }

    uint64_t vocabularyRows() const {
        return std::max(m_routing.grownRows, embeddingRows(m_target, m_tying).value_or(0));
    }

    void reportFailures() {
        constexpr qsizetype mostListed = 100;
        qsizetype failures = 0;
        for (const CastRow& row : m_plan.rows) {
            if (row.error.isEmpty() || ++failures > mostListed)
                continue;
            const QString subject = row.target.empty() || row.target == row.source->name
                                        ? displayText(row.source->name)
                                        : msg("%1 → %2", row.source->name, row.target);
            m_plan.errors << msg("%1: %2.", subject, row.error);
        }
        if (failures > mostListed)
            m_plan.errors << msg("%1 more tensors cannot be cast.", failures - mostListed);
        if (m_plan.errors.isEmpty() && m_history.tensors.empty()) {
            m_plan.errors << msg("No tensor of %1 matches %2 in %3, so there is nothing to cast.",
                                 m_voice.model->label(),
                                 m_options.onlyType ? msg("a matrix of type %1", m_options.onlyType->name) : msg("one"),
                                 m_target.label());
        }
    }

    void apply(Draft& draft) {
        keepOtherSide();
        replaceWeights(draft, m_weights);
        draft.convertsVectors = m_options.type.type && !m_options.keepsVectors &&
                                std::ranges::any_of(m_weights, [&](const NewWeight& weight) {
                                    return countsAsVector(m_target, weight.name, weight.encoded.data.shape);
                                });
        if (m_touchesVocabulary || !m_tying.head || !m_tying.embeddings)
            untieIfBothAreStored(draft, m_tying);
        if (m_routing.grownRows > 0)
            followGrownVocabulary(draft, m_routing.grownRows);
        if (m_carriesTokenizer) {
            m_inputs.tokenizerChange.get()->carryInto(draft);
            appendHistory(draft.model, {.operation = "tokenizer", .source = m_history.source});
        }
        // transformers would go on to load the adapter that lay in the model's folder, and add it once more.
        if (m_voice.model->adapter && m_voice.model->folder == m_target.folder)
            std::erase_if(draft.model.companions,
                          [](const Companion& file) { return file.name == "adapter_config.json"; });
        appendHistory(draft.model, m_history);
        draft.model.pendingOperation = "cast";
        std::ranges::copy(m_voice.model->inputs, std::back_inserter(draft.model.inputs));
    }

    void finish() {
        m_plan.notices += m_unpacked.messages();
        m_plan.notices.removeDuplicates();
        m_plan.bytesBefore = m_plan.bytesAfter = m_target.tensorBytes();
        if (!m_plan.errors.isEmpty())
            return;
        const Result<Edit> edit = attempt([&] { return makeEdit(m_target, [&](Draft& draft) { apply(draft); }); });
        if (!edit) {
            m_plan.errors << edit.error().message();
            return;
        }
        m_plan.notices += edit->notices;
        std::ranges::copy(edit->questions, std::back_inserter(m_plan.questions));
        m_plan.result = edit->result;
        m_plan.bytesAfter = edit->result->tensorBytes();
        const QString targets = m_history.tensors.size() == 1 ? displayText(m_history.tensors.front())
                                                              : msg("%1 tensors", m_history.tensors.size());
        m_plan.summary =
            msg(m_voice.isDelta ? "fuse \"%1\" → %2" : "cast \"%1\" → %2", m_voice.model->name.toStdString(), targets);
        m_plan.summary += strengthText();
    }

    const CastInputs& m_inputs;
    const CastOptions& m_options;
    const Voice& m_voice;
    const Model& m_target;
    ModelFacts m_facts;
    Matcher m_matcher;
    Tying m_tying;
    NameIndex m_targetNames;
    HistoryEntry m_history;
    std::vector<NewWeight> m_weights;
    GroupedMessages m_unpacked;
    Routing m_routing;
    bool m_touchesVocabulary = false;
    bool m_carriesTokenizer = false;
    CastPlan m_plan;
};

} // namespace

CastInputs CastInputs::load(const ModelPtr& voice, ModelPtr target) {
    target = storedForm(target);
    target->verifyUnchanged();
    const bool isOntoAdapter = foldedIfAdapter(target) != target;
    Voice loaded = Voice::load(isOntoAdapter ? storedForm(voice) : foldedIfAdapter(voice));
    const CastInputs inputs{.target = target,
                            .targetFacts = factsOf(*target),
                            .targetTokenizer = loaded.tokenizer.empty() ? "" : tokenizerFingerprint(*target)};
    return inputs.withVoice(std::move(loaded));
}

CastInputs CastInputs::withVoice(Voice other) const {
    CastInputs inputs{std::move(other), target, targetFacts, targetTokenizer};
    const std::shared_ptr<const Adapter> adapter = inputs.voice.model->adapter;
    inputs.tokenizerChange =
        std::async(std::launch::deferred, [tuned = adapter ? adapter->folder : inputs.voice.model, base = target] {
            return std::make_shared<const TokenizerChange>(TokenizerChange::between(*tuned, *base));
        });
    inputs.baseCheck = std::async(std::launch::deferred, [adapter, base = target] {
        return std::make_shared<const BaseCheck>(adapter ? checkBase(*adapter, base) : BaseCheck());
    });
    return inputs;
}

bool CastOptions::reproducesTune(const Voice& voice) const {
    return voice.model->adapter || (takesEverything && voice.kind == VoiceKind::WholeModel && !voice.isDelta);
}

TypeRequest CastOptions::typeFor(const Model& model, const std::string& target, const Shape& shape) const {
    if (const auto own = typeByTarget.find(target); own != typeByTarget.end())
        return own->second;
    return keepsVectors && countsAsVector(model, target, shape) ? TypeRequest() : type;
}

const char* statusName(CastRow::Status status) {
    constexpr std::array names{"cast", "excluded", "skipped", "unmatched", "failed"};
    return names[static_cast<size_t>(status)];
}

const char* matchName(MatchKind kind) {
    return matchWords[static_cast<size_t>(kind)].name;
}

QString matchText(MatchKind kind) {
    return msg(matchWords[static_cast<size_t>(kind)].text);
}

CastPlan planCast(const CastInputs& inputs, const CastOptions& options) {
    return Planner(inputs, options).run();
}

} // namespace ws
