#include "core/edit/cast/cast_routing.h"

#include "core/architectures/constraints.h"
#include "core/base/grouped_messages.h"
#include "core/base/hints.h"
#include "core/edit/cast/adapter_binding.h"
#include "core/edit/cast/cast_sides.h"
#include "core/edit/cast/cast_swap.h"
#include "core/edit/untying.h"
#include "core/model/adapter.h"
#include "core/naming/branches.h"
#include "core/naming/patterns.h"

namespace ws {
namespace {

using Status = CastRow::Status;

class Router {
public:
    Router(const CastInputs& inputs, const CastOptions& options, const ModelFacts& facts, const Matcher& matcher,
           const Tying& tying, CastPlan& plan)
        : m_inputs(inputs),
          m_voice(inputs.voice),
          m_target(*inputs.target),
          m_options(options),
          m_facts(facts),
          m_voiceFacts(inputs.voice.facts.orElse(facts)),
          m_matcher(matcher),
          m_tying(tying),
          m_targets(m_target.tensors),
          m_plan(plan) {
        if (m_voice.model->adapter)
            m_binding.emplace(inputs, facts, matcher, tying);
    }

    Routing run() {
        if (const QString reason = whyNoSwap(m_inputs, m_options); !reason.isEmpty()) {
            m_plan.errors << reason;
            return {};
        }
        Routing routing{choose()};
        std::vector<Route>& routes = routing.routes;
        exclude(routes);
        m_included = std::ranges::count(routes, Status::Cast, [](const Route& route) { return route.row.status; });
        if (m_included == 0 && !routes.empty())
            m_plan.errors << msg("Every tensor is excluded, so there is nothing to cast.");
        if (m_included > 1 && !m_options.onto.empty()) {
            m_plan.errors << msg("A named target takes one tensor, but %1 are chosen. Name one of them.", m_included);
            return {};
        }
        for (Route& route : routes) {
            if (route.row.status != Status::Cast)
                continue;
            if (const auto directed = attempt([&] { direct(route); }); !directed)
                route.refuse(directed.error().message());
        }
        if (m_options.reproducesTune(m_voice))
            arrangeSides(routing, m_inputs, m_options, m_matcher, m_tying, m_plan);
        else
            finishVocabulary(routes);
        if (m_options.onlyType)
            narrowToSwap(routes, m_inputs, m_options, m_matcher, m_plan);
        if (m_options.speak && !m_plan.tiedHead && std::ranges::none_of(routes, &Route::isHead))
            m_plan.notices << msg("Speak has no effect on %1, which has no head to cast.", m_voice.model->label());
        if (!m_options.reproducesTune(m_voice))
            noteSharedEmbeddings(routes);
        m_plan.notices += m_notices.messages();
        return routing;
    }

private:
    std::string stripped(std::string_view name) const {
        return std::string(name.substr(name.starts_with(m_options.stripPrefix) ? m_options.stripPrefix.size() : 0));
    }

    std::string renamed(std::string_view name) const { return m_options.addPrefix + stripped(name); }

    static const Shape& shapeOf(const Route& route) { return route.bound->trueShape(); }

    bool isNameless() const { return m_voice.model->format == Format::Npy; }

    /// The tensors among which the patterns choose.
    std::vector<TensorPtr> eligible() const {
        std::vector<TensorPtr> tensors = m_voice.tensors;
        if (m_options.onlyType || choosesBranch(*m_voice.model, m_options.stripPrefix))
            std::erase_if(tensors,
                          [&](const TensorPtr& each) { return !each->name.starts_with(m_options.stripPrefix); });
        return tensors;
    }

    std::vector<TensorPtr> named(const std::vector<TensorPtr>& tensors) {
        std::set<std::string> names;
        for (const size_t position :
             TensorFinder(tensors).findAll(m_options.tensors, m_voice.model->label(), m_plan.errors)) {
            names.insert(tensors[position]->name);
            if (m_options.onlyType)
                names.insert(biasNameOf(tensors[position]->name));
        }
        std::vector<TensorPtr> chosen = tensors;
        std::erase_if(chosen, [&](const TensorPtr& tensor) { return !names.contains(tensor->name); });
        return chosen;
    }

    Route routeOf(const TensorPtr& tensor) const {
        return {.row = {.source = tensor},
                .bound = tensor,
                .arrival = m_voice.isDelta ? Route::Arrival::Added : Route::Arrival::Replacing,
                .identity = isNameless() ? Identity() : identify(renamed(tensor->name), m_voiceFacts)};
    }

    std::vector<Route> choose() {
        const QString label = m_voice.model->label();
        if (m_voice.tensors.empty())
            m_plan.errors << msg("%1 holds no tensor to cast.", label);
        const auto hasPrefix = [&](const TensorPtr& tensor) { return tensor->name.starts_with(m_options.stripPrefix); };
        if (!m_options.stripPrefix.empty() && std::ranges::none_of(m_voice.tensors, hasPrefix) &&
            std::ranges::none_of(storedForm(*m_voice.model).tensors, hasPrefix))
            m_plan.errors << msg("The prefix \"%1\" matches no tensor in %2.", m_options.stripPrefix, label);

        std::vector<Route> routes;
        for (const TensorPtr& tensor : m_options.tensors.empty() ? eligible() : named(eligible()))
            routes.push_back(routeOf(tensor));

        m_takesHead = m_options.tensors.empty() && !m_options.onlyType && !m_options.takesEverything &&
                      m_voice.kind == VoiceKind::WholeModel;
        if (m_takesHead)
            narrowToHead(routes);
        return routes;
    }

    bool isVoicesHead(const Route& route) const {
        return route.identity.isHead() ||
               (m_voice.tying.head && m_voice.model->tensors[*m_voice.tying.head] == route.row.source);
    }

    void narrowToHead(std::vector<Route>& routes) {
        const QString label = m_voice.model->label();
        if (m_voice.tying.lacksHead()) {
            m_plan.errors << msg(
                "The head of %1 is not tied, but no tensor is named like a head. Name the one to take.", label);
            routes.clear();
            return;
        }
        const bool hasHead = m_voice.tying.head.has_value();
        std::erase_if(routes, [&](const Route& route) {
            return !(hasHead ? isVoicesHead(route) : route.identity.isTokenEmbeddings());
        });
        m_plan.notices << msg(hasHead ? "%1 is a whole model, so only its head is taken%2."
                                      : "%1 is a whole model with a tied head, so only its embeddings are taken%2.",
                              label, hint(Hint::TakeEverything));
    }

    void exclude(std::vector<Route>& routes) {
        std::vector<TensorPtr> chosen;
        std::ranges::transform(routes, std::back_inserter(chosen), [](const Route& route) { return route.row.source; });
        const TensorFinder finder(chosen);
        for (const std::string& pattern : m_options.excluded) {
            const auto found = attempt([&] { return finder.find(pattern); });
            if (!found) {
                m_plan.errors << found.error().message();
                continue;
            }
            if (found->empty())
                m_plan.notices << msg("The exclusion \"%1\" matches nothing.", pattern);
            for (const size_t position : *found)
                routes[position].row.status = Status::Excluded;
        }
    }

    bool goesToHead(const Route& route) const {
        if (isNameless() || isVoicesHead(route))
            return true;
        if (!route.identity.isTokenEmbeddings())
            return false;
        // Embeddings that stand alone are a tied model's head, unless they say that their model had another.
        if (m_voice.kind == VoiceKind::Lone)
            return m_voice.tying.isTied != Answer::No;
        const bool hasHeadToSpeakFor = !m_tying.head || m_voice.tying.isTied != Answer::No;
        return m_takesHead || (m_options.speak && m_included == 1 && hasHeadToSpeakFor);
    }

    void direct(Route& route) {
        const Tensor& source = *route.row.source;
        const auto mapped = m_options.targetBySource.find(source.name);
        const std::string& onto = mapped != m_options.targetBySource.end() ? mapped->second : m_options.onto;
        // The head of a tied model can be named, though it is not there.
        const bool namesAbsentHead = identify(onto, m_facts).isHead() && !m_target.find(onto);
        if (m_binding)
            m_binding->bind(route, stripped(source.name), m_options.addPrefix);
        if (!onto.empty() && !namesAbsentHead)
            directByHand(route, onto);
        else if (m_options.reproducesTune(m_voice))
            directToOwnSide(route, namesAbsentHead);
        else if (namesAbsentHead || goesToHead(route))
            directToHead(route, namesAbsentHead);

        if (route.links.empty())
            route.links = m_binding ? m_binding->match(route, m_options.addPrefix)
                                    : m_matcher.match(renamed(source.name), route.identity, shapeOf(route));
        if (route.links.empty() && route.identity.isTokenEmbeddings())
            directToStoredHead(route);
        if (route.links.empty() && !m_options.onlyType)
            miss(route);
    }

    void directByHand(Route& route, const std::string& onto) const {
        const std::vector<size_t> found = m_targets.candidates(onto);
        if (found.empty())
            fail("the target \"%1\" matches no tensor in %2", onto, m_target.label());
        if (found.size() > 1) {
            QStringList names;
            for (const size_t position : found)
                names << displayText(m_target.tensors[position]->name);
            fail("the target \"%1\" is ambiguous: it fits %2", onto, formatList(names));
        }
        route.links = {m_matcher.linkTo(found.front(), MatchKind::ByHand, route.identity, shapeOf(route))};
        route.isHead = found.front() == m_tying.head;
    }

    /// A head goes to whatever makes the target's logits. Whether that then parts from the embeddings is decided later.
    void directToOwnSide(Route& route, bool isNamedHead) const {
        const std::optional<size_t> target = m_tying.servingHead();
        if ((!isNamedHead && !isVoicesHead(route)) || !target || !m_tying.rivals.isEmpty())
            return;
        const MatchKind kind = m_target.tensors[*target]->name == route.bound->name ? MatchKind::Name : MatchKind::Head;
        route.links = {m_matcher.linkTo(*target, kind, route.identity, shapeOf(route))};
        route.isHead = true;
    }

    void directToHead(Route& route, bool isNamed) {
        if (!m_tying.rivals.isEmpty())
            fail("several tensors of %1 match (%2), so name the one you mean", m_target.label(),
                 formatList(m_tying.rivals));
        const std::optional<size_t> target = m_tying.head ? m_tying.head : m_tying.embeddings;
        if (!target)
            return;
        const MatchKind kind =
            m_target.tensors[*target]->name == route.row.source->name ? MatchKind::Name : MatchKind::Head;
        route.links = {m_matcher.linkTo(*target, kind, route.identity, shapeOf(route))};
        route.isHead = true;
        if (m_tying.head && !m_tying.isShared()) {
            if (!isNamed)
                noteEmbeddingsAsHead(route);
            return;
        }
        if (m_tying.lacksHead() && !m_options.speak)
            fail("the head of %1 is not tied, but no tensor is named like a head, so name the target",
                 m_target.label());
        m_plan.tiedHead = {.voiceIsTrueHead = !route.identity.isTokenEmbeddings(),
                           .whyNoSpeak = whyNotUntied(m_target, m_tying)};
        if (!m_options.speak)
            return;
        if (!m_plan.tiedHead->whyNoSpeak.isEmpty())
            fail("speak is refused, as %1", m_plan.tiedHead->whyNoSpeak);
        if (!m_tying.head) {
            route.newName = nameOfUnstoredSide(m_target, m_tying);
            route.links.front().kind = MatchKind::Head;
        }
    }

    /// The embeddings of a model that stores its one matrix as the head.
    void directToStoredHead(Route& route) const {
        if (!m_tying.head || !m_tying.isShared())
            return;
        route.links = {m_matcher.linkTo(*m_tying.head, MatchKind::Role, route.identity, shapeOf(route))};
    }

    /// Once every route is known: whether the embeddings part from a head that is cast, or take the head along.
    void finishVocabulary(std::vector<Route>& routes) {
        const bool castsHead = std::ranges::any_of(routes, &Route::isHead);
        for (Route& route : routes) {
            if (route.links.size() != 1 || route.links.front().kind == MatchKind::ByHand || !m_tying.head)
                continue;
            const size_t target = route.links.front().target;
            if (m_tying.isShared() && target == m_tying.head && !route.isHead && castsHead && m_options.speak)
                route.newName = nameOfUnstoredSide(m_target, m_tying);
            else if (m_tying.embeddings && changesBothSides(route, routes))
                linkOtherSide(route, target == m_tying.head ? *m_tying.embeddings : *m_tying.head);
        }
    }

    /// The delta of a tied model changed its input and its output. A lone one is a voice, and so meant for the head,
    /// unless the target's two sides are copies of one matrix.
    bool changesBothSides(const Route& route, const std::vector<Route>& routes) const {
        const auto reachesVocabulary = [&](const Route& each) {
            return !each.links.empty() &&
                   (each.links.front().target == m_tying.head || each.links.front().target == m_tying.embeddings);
        };
        if (!m_voice.isDelta || m_voice.tying.isTied != Answer::Yes || !reachesVocabulary(route) ||
            std::ranges::count_if(routes, reachesVocabulary) > 1)
            return false;
        return m_voice.kind != VoiceKind::Lone || (m_tying.isTied == Answer::Yes && !m_options.speak);
    }

    void linkOtherSide(Route& route, size_t other) {
        route.links.push_back(m_matcher.linkTo(other, MatchKind::Role, route.identity, shapeOf(route)));
        m_plan.notices << msg("%1 is the delta of a tied model, so it goes to both the embeddings and the head of %2.",
                              m_voice.model->label(), m_target.label());
    }

    /// For embeddings that go to a head which the model has beside its own embeddings.
    void noteEmbeddingsAsHead(const Route& route) {
        if (!route.identity.isTokenEmbeddings() || m_voice.tying.isTied != Answer::Unknown || m_takesHead ||
            m_options.speak || !m_tying.embeddings)
            return;
        const QString doubt = msg("%1 holds embeddings, and does not say whether they were also its model's head.",
                                  m_voice.model->label());
        // Embeddings on their own are published as heads. A delta of them is as often meant for the input side.
        if (m_voice.isDelta)
            m_plan.questions.push_back(
                {Question::Kind::UnknownRule,
                 msg("%1 To change the embeddings, name them as the target. Fuse it into the head?", doubt)});
        else
            m_plan.notices << msg("%1 They are cast onto the head. To change the embeddings, name them as the target.",
                                  doubt);
    }

    /// However a shared matrix was reached, the user should hear that it does both jobs.
    void noteSharedEmbeddings(const std::vector<Route>& routes) {
        const bool castsHead = std::ranges::any_of(routes, &Route::isHead);
        for (const Route& route : routes) {
            if (route.links.size() != 1 || route.links.front().target != m_tying.servingEmbeddings())
                continue;
            const std::string& name = m_target.tensors[route.links.front().target]->name;
            const bool isInputSide = route.identity.isTokenEmbeddings() && !route.isHead;
            if (!m_tying.isShared()) {
                if (isInputSide && !castsHead && m_voice.tying.isTied == Answer::Yes && m_tying.head)
                    m_plan.notices << msg("The embeddings of %1 were also its head, but %2 has a head of its own, "
                                          "which stays as it is.",
                                          m_voice.model->label(), m_target.label());
            } else if (!m_options.speak || !castsHead) {
                m_plan.notices << msg(
                    m_tying.isTied == Answer::Yes
                        ? "The head of %1 is tied to its embeddings, so changing %2 changes the %3 too."
                        : "%1 stores no head. If it is tied to its embeddings, changing %2 changes the %3 too.",
                    m_target.label(), name, msg(isInputSide ? "output side" : "input side"));
            }
        }
    }

    void miss(Route& route) {
        using enum CastOptions::Unmatched;
        const Tensor& source = *route.row.source;
        if (m_options.unmatched == Skip) {
            route.row.status = Status::Skipped;
            m_notices.add(msg("Left out, as nothing in %1 matches", m_target.label()), source.name);
        } else if (m_options.unmatched == Add) {
            route.newName = m_binding ? route.bound->name : renamed(source.name);
            m_notices.add(
                msg(m_target.format == Format::Gguf
                        ? "Added as new tensors; llama.cpp refuses a model with tensors that it does not expect"
                        : "Added as new tensors"),
                route.newName);
        } else if (!source.whyUnusable().isEmpty()) {
            throw Error(source.whyUnusable());
        } else if (!m_binding && source.name.contains(".lora_")) {
            fail("it is half of a LoRA, not a weight; only a whole adapter can be fused, and only into a model");
        } else {
            route.row.status = Status::Unmatched;
            const QStringList hints = m_matcher.namesOfSize(source.data.elements());
            route.row.error = hints.isEmpty() ? msg("no tensor in %1 matches it", m_target.label())
                                              : msg("no tensor in %1 matches it (of the same size: %2)",
                                                    m_target.label(), hints.join(", "));
            if (m_binding && m_target.format == Format::Gguf && isOutsideDecoder(route.identity.tower) &&
                !isProjectorFile(m_target))
                route.row.error = msg("it is of a tower, which GGUF keeps in the mmproj file; fuse into the model’s "
                                      "folder and convert that, or into each of the two files");
        }
    }

    const CastInputs& m_inputs;
    const Voice& m_voice;
    const Model& m_target;
    const CastOptions& m_options;
    const ModelFacts& m_facts;
    ModelFacts m_voiceFacts;
    const Matcher& m_matcher;
    const Tying& m_tying;
    TensorFinder m_targets;
    CastPlan& m_plan;
    std::optional<AdapterBinding> m_binding;
    GroupedMessages m_notices;
    ptrdiff_t m_included = 0;
    bool m_takesHead = false;
};

} // namespace

Routing routeVoice(const CastInputs& inputs, const CastOptions& options, const ModelFacts& facts,
                   const Matcher& matcher, const Tying& tying, CastPlan& plan) {
    return Router(inputs, options, facts, matcher, tying, plan).run();
}

} // namespace ws
