#include "core/edit/cast/cast.h"

#include "core/edit/cast/cast_values.h"
#include "core/edit/history.h"
#include "core/edit/tensor_edits.h"
#include "core/edit/untying.h"

#include <cmath>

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
        checkInputs();
        const std::vector<Route> routes = routeVoice(m_inputs, m_options, m_facts, m_matcher, m_tying, m_plan);
        for (const Route& route : routes) {
            if (route.row.status != Status::Cast)
                m_plan.rows.push_back(route.row);
        }
        std::vector<Destination> destinations = destinationsOf(routes, m_target);
        ValueCaster caster(m_inputs, m_options, m_facts, m_matcher, destinations.size());
        for (Destination& destination : destinations)
            fill(destination, caster);
        orderRows();
        askAboutModels();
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

    /// Weights and differences look alike, and taking one for the other ruins the result.
    void checkKinds() {
        const QString voice = m_voice.model->label();
        if (mayBeDelta(*m_voice.model))
            m_plan.notices << msg("The voice.json beside %1 is ignored, because the folder holds other weight files. "
                                  "So this is not fused as a delta; if it is one, give it a folder of its own.",
                                  voice);
        if (isDelta(m_target) && !m_voice.isDelta)
            m_plan.errors << msg("%1 is a delta and %2 holds weights, which cannot take the place of differences. To "
                                 "fuse the delta, cast it onto the model.",
                                 m_target.label(), voice);
    }

    void checkInputs() {
        if (!std::isfinite(static_cast<float>(m_options.strength)))
            m_plan.errors << msg("The strength must be a finite number.");
        else if (m_options.strength == 0 || (!m_voice.isDelta && (m_options.strength < 0 || m_options.strength > 1)))
            m_plan.notices << msg(m_options.strength == 0
                                      ? "At strength 0 the voice has no effect."
                                      : "A strength outside 0 to 1 extrapolates beyond the two models.");
        if (std::isfinite(m_options.strength) && std::abs(m_options.strength) > 5)
            m_plan.notices << msg(
                "A strength of %1 is %1 times the voice, which is likely to ruin the model. For %1% write %2.",
                QString::number(m_options.strength), QString::number(m_options.strength / 100));
        checkKinds();
        if (!m_options.architecture.empty() && !m_facts.rules)
            m_plan.errors << msg("Weightsmith has no rules for the architecture \"%1\".", m_options.architecture);
        for (const Problem& problem : m_target.problems) {
            if (problem.severity == Problem::Severity::MissingData)
                m_plan.errors << msg("%1 is incomplete. %2", m_target.label(), problem.text);
        }
        // What is absent from a voice cannot be seen to be: a head in a lost shard would pass for a tied one.
        for (const Problem& problem : m_voice.model->problems) {
            if (problem.severity == Problem::Severity::MissingData && m_options.tensors.empty())
                m_plan.errors << msg("%1 is incomplete, so name the tensors to take from it. %2",
                                     m_voice.model->label(), problem.text);
            else if (problem.severity >= Problem::Severity::Damage)
                m_plan.notices << msg("%1 is damaged. %2", m_voice.model->label(), problem.text);
        }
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
            outcome.type = result.data.type;
            outcome.bytes = result.data.bytes;
            outcome.values = result.values();
            outcome.isBlend = cast->beforeBlend != nullptr;

        } else {
            outcome.error = cast.error().message();
        }
        const Route* previous = nullptr;
        for (const auto& [route, link, steps, survival] : destination.deliveries) {
            if (std::exchange(previous, route) == route) {
                std::optional<double>& least = m_plan.rows.back().survival;
                least = survival && least ? std::min(survival, least) : std::max(survival, least);
                continue;
            }
            CastRow& row = m_plan.rows.emplace_back(outcome);
            row.source = route->row.source;
            row.matchedBy = link ? link->kind : MatchKind::Added;
            row.steps = steps;
            row.survival = survival;
            row.oldType = destination.isNew ? nullptr : m_target.tensors[link->target]->storedType();
        }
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
        if (const Tensor* old = weight.position ? m_target.tensors[*weight.position].get() : nullptr;
            old && old->packing)
            m_unpacked.add(
                m_options.onlyType
                    ? msg("The swapped weights need no scales, so their scale tensors go")
                    : msg("Weightsmith does not write packed weights, so %1 becomes %2, and its scale tensors go",
                          old->storedType()->name, weight.encoded.data.type->name),
                old->name);
        m_touchesVocabulary =
            m_touchesVocabulary || (link && (link->target == m_tying.head || link->target == m_tying.embeddings));
        weight.change =
            msg(m_voice.isDelta ? "fused with %1" : "cast from %1", m_voice.model->label()) + strengthText();
        m_history.tensors.push_back(destination.name);
        m_history.types.insert(weight.encoded.data.type->name);
        m_weights.push_back(std::move(weight));
    }

    /// A model that stores its one matrix as the head keeps that as its embeddings when it is given a head of its own.
    void keepEmbeddings() {
        if (!m_options.speak || !m_plan.tiedHead || !m_tying.head)
            return;
        const std::string name = nameOfUnstoredSide(m_target, m_tying);
        const Tensor& shared = *m_target.tensors[*m_tying.head];
        if (std::ranges::count(m_weights, name, &NewWeight::name) == 0)
            m_weights.push_back({.name = name,
                                 .encoded = {shared.packing ? encoded(shared.data, types::bf16) : shared.data,
                                             std::nullopt, msg("The old head stays in the model as its embeddings")},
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

    void askAboutModels() {
        const auto ask = [&](Question::Kind kind, const QString& text) { m_plan.questions.push_back({kind, text}); };
        const std::string& ours = m_voice.facts.architecture;
        const std::string& theirs = m_inputs.targetFacts.architecture;
        if (architecturesDiffer(ours, theirs))
            ask(Question::Kind::Architecture,
                msg("The architectures differ: the voice is from %1 and the model is %2. Cast anyway?", ours, theirs));
        if (m_touchesVocabulary && tokenizersDiffer(m_voice.tokenizer, m_inputs.targetTokenizer))
            ask(Question::Kind::Tokenizer, msg("The tokenizers differ, so a row of the voice may stand for another "
                                               "token in the model. Cast anyway?"));

        // The model's tokenizer is only read when the voice has one.
        const Model& unread = m_voice.tokenizer.empty() ? *m_voice.model : m_target;
        if (m_touchesVocabulary && m_inputs.targetTokenizer.empty() && unread.findCompanion("tokenizer.json"))
            m_plan.notices << msg(
                "The tokenizers are not compared, as the tokenizer.json of %1 has no vocabulary that can be read.",
                unread.label());

        const std::set<std::string> fused =
            m_voice.isDelta ? tensorsFusedWith(m_target, m_voice.fingerprint) : std::set<std::string>();
        const auto isFused = [&](const std::string& name) { return fused.contains(name); };
        // A spoken head starts from the embeddings, and so from whatever was fused into them.
        const bool startsFused = m_options.speak && m_plan.tiedHead && !fused.empty();
        if (startsFused || std::ranges::any_of(m_history.tensors, isFused))
            ask(Question::Kind::AlreadyFused,
                msg("This delta was already fused into %1. Add it again?", m_target.label()));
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
        keepEmbeddings();
        replaceWeights(draft, m_weights);
        draft.convertsVectors = m_options.type.type && !m_options.keepsVectors &&
                                std::ranges::any_of(m_weights, [&](const NewWeight& weight) {
                                    return countsAsVector(m_target, weight.name, weight.encoded.data.shape);
                                });
        if (m_touchesVocabulary || !m_tying.head || !m_tying.embeddings)
            untieIfBothAreStored(draft, m_tying);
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
    bool m_touchesVocabulary = false;
    CastPlan m_plan;
};

} // namespace

CastInputs CastInputs::load(ModelPtr voice, ModelPtr target) {
    target->verifyUnchanged();
    CastInputs inputs{.voice = Voice::load(std::move(voice)), .targetFacts = factsOf(*target)};
    if (!inputs.voice.tokenizer.empty())
        inputs.targetTokenizer = tokenizerFingerprint(*target);
    inputs.target = std::move(target);
    return inputs;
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
