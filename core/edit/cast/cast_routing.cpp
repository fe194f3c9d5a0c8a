#include "core/edit/cast/cast_routing.h"

#include "core/architectures/constraints.h"
#include "core/base/grouped_messages.h"
#include "core/edit/cast/cast_swap.h"
#include "core/naming/branches.h"
#include "core/naming/patterns.h"

namespace ws {
namespace {

using Status = CastRow::Status;

class Router {
public:
    Router(const CastInputs& inputs, const CastOptions& options, const ModelFacts& facts, const Matcher& matcher,
           CastPlan& plan)
        : m_inputs(inputs),
          m_voice(inputs.voice),
          m_target(*inputs.target),
          m_options(options),
          m_facts(facts),
          m_voiceFacts(inputs.voice.facts.orElse(facts)),
          m_matcher(matcher),
          m_voiceShapes(*inputs.voice.model),
          m_targets(m_target.tensors),
          m_plan(plan) {}

    std::vector<Route> run() {
        if (const QString reason = whyNoSwap(m_inputs, m_options); !reason.isEmpty()) {
            m_plan.errors << reason;
            return {};
        }
        std::vector<Route> routes = choose();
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
        if (m_options.onlyType)
            narrowToSwap(routes, m_inputs, m_options, m_matcher, m_plan);
        if (m_options.speak && std::ranges::none_of(routes, &Route::isHead))
            m_plan.notices << msg("Speak has no effect on %1, since no head is cast from it.", m_voice.model->label());
        noteSharedEmbeddings(routes);
        m_plan.notices += m_notices.messages();
        return routes;
    }

private:
    std::string renamed(std::string_view name) const {
        if (name.starts_with(m_options.stripPrefix))
            name.remove_prefix(m_options.stripPrefix.size());
        return m_options.addPrefix + std::string(name);
    }

    const Shape& shapeOf(const Route& route) const { return m_voiceShapes.orStored(*route.row.source); }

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
                .identity = isNameless() ? Identity() : identify(renamed(tensor->name), m_voiceFacts)};
    }

    std::vector<Route> choose() {
        const QString label = m_voice.model->label();
        if (m_voice.tensors.empty())
            m_plan.errors << msg("%1 holds no tensor to cast.", label);
        const auto hasPrefix = [&](const TensorPtr& tensor) { return tensor->name.starts_with(m_options.stripPrefix); };
        if (!m_options.stripPrefix.empty() && std::ranges::none_of(m_voice.tensors, hasPrefix))
            m_plan.errors << msg("The prefix \"%1\" matches no tensor in %2.", m_options.stripPrefix, label);

        std::vector<Route> routes;
        for (const TensorPtr& tensor : m_options.tensors.empty() ? eligible() : named(eligible()))
            routes.push_back(routeOf(tensor));

        m_takesHead = m_options.tensors.empty() && !m_options.onlyType && m_voice.kind == VoiceKind::WholeModel;
        if (m_takesHead) {
            const bool hasHead = std::ranges::any_of(routes, &Identity::isHead, &Route::identity);
            if (!hasHead && m_voice.facts.declaresOwnHead) {
                m_plan.errors << msg("The config of %1 says that its head is not tied, but no tensor is named like a "
                                     "head. Name the one to take.",
                                     label);
                return {};
            }
            std::erase_if(routes, [&](const Route& route) {
                return !(hasHead ? route.identity.isHead() : route.identity.isTokenEmbeddings());
            });
            m_plan.notices << msg(hasHead ? "%1 is a whole model, so only its head is taken."
                                          : "%1 is a whole model with a tied head, so only its embeddings are taken.",
                                  label);
        }
        return routes;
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

    bool goesToHead(const Identity& identity) const {
        const bool standsForHead =
            m_takesHead || m_voice.kind == VoiceKind::Lone || (m_options.speak && m_included == 1);
        return isNameless() || identity.isHead() || (identity.isTokenEmbeddings() && standsForHead);
    }

    void direct(Route& route) {
        const Tensor& source = *route.row.source;
        const auto mapped = m_options.targetBySource.find(source.name);
        const std::string& onto = mapped != m_options.targetBySource.end() ? mapped->second : m_options.onto;
        // The head of a tied model can be named, though it is not there.
        const bool namesAbsentHead = identify(onto, m_facts).isHead() && !m_target.find(onto);
        if (!onto.empty() && !namesAbsentHead)
            directByHand(route, onto);
        else if (namesAbsentHead || goesToHead(route.identity))
            directToHead(route);

        if (route.links.empty())
            route.links = m_matcher.match(renamed(source.name), route.identity, shapeOf(route));
        if (route.links.empty() && !m_options.onlyType)
            miss(route);
    }

    void directByHand(Route& route, const std::string& onto) const {
        const auto found = attempt([&] { return m_targets.find(onto); });
        if (!found)
            throw Error(found.error().message().chopped(1));
        if (found->size() != 1)
            fail(found->empty() ? "the target \"%1\" matches no tensor in %2"
                                : "the target \"%1\" matches several tensors in %2",
                 onto, m_target.label());
        route.links = {m_matcher.linkTo(found->front(), MatchKind::ByHand, route.identity, shapeOf(route))};
        route.isHead = m_matcher.identities()[found->front()].isHead();
    }

    void directToHead(Route& route) {
        const auto head = m_matcher.findOnly(&Identity::isHead);
        const auto target = head ? head : m_matcher.findOnly(&Identity::isTokenEmbeddings);
        if (!target)
            return;
        const std::string& name = m_target.tensors[*target]->name;
        const MatchKind kind = name == route.row.source->name ? MatchKind::Name : MatchKind::Head;
        route.links = {m_matcher.linkTo(*target, kind, route.identity, shapeOf(route))};
        route.isHead = true;
        if (head)
            return;

        if (m_facts.declaresOwnHead && !m_options.speak)
            fail("the config of %1 says that its head is not tied, but no tensor is named like a head, so name the "
                 "target",
                 m_target.label());
        m_plan.tiedHead = {.voiceIsTrueHead = !route.identity.isTokenEmbeddings(), .whyNoSpeak = whyNoSpeak()};
        if (!m_options.speak)
            return;
        if (!m_plan.tiedHead->whyNoSpeak.isEmpty())
            fail("speak is refused, as %1", m_plan.tiedHead->whyNoSpeak);
        route.newName = headNameBeside(*target);
        route.links.front().kind = MatchKind::Head;
    }

    /// However the embeddings were reached, the user should hear that they are also the head.
    void noteSharedEmbeddings(const std::vector<Route>& routes) {
        const std::vector<Identity>& identities = m_matcher.identities();
        const auto addsHead = [](const Route& route) { return route.isHead && !route.newName.empty(); };
        if (m_facts.declaresOwnHead || std::ranges::any_of(identities, &Identity::isHead) ||
            std::ranges::any_of(routes, addsHead))
            return;
        for (const Route& route : routes) {
            if (route.links.size() != 1 || !identities[route.links.front().target].isTokenEmbeddings())
                continue;
            m_plan.notices << msg(
                route.identity.isTokenEmbeddings() && !route.isHead
                    ? "The head of %1 is tied to its embeddings, so changing %2 changes the output side too."
                    : "The head of %1 is tied to its embeddings, so changing %2 changes the input side too.",
                m_target.label(), m_target.tensors[route.links.front().target]->name);
        }
    }

    QString whyNoSpeak() const {
        if (takesOwnHead(m_facts.architecture) == Answer::No && m_target.format == Format::Gguf)
            return msg("llama.cpp cannot load a %1 model that has a head of its own", m_facts.architecture);
        return m_facts.rules && m_facts.rules->structure.hasNoHead
                   ? msg("a %1 model has no use for a head", m_facts.architecture)
                   : QString();
    }

    std::string headNameBeside(size_t embeddings) const {
        if (m_matcher.identities()[embeddings].convention == Convention::Gguf)
            return "output.weight";
        if (m_facts.rules && !m_facts.rules->structure.head.empty())
            return std::string(m_facts.rules->structure.head) + ".weight";
        const std::string& name = m_target.tensors[embeddings]->name;
        const size_t inner = name.find("language_model.model.");
        return name.substr(0, inner == std::string::npos ? name.rfind('/') + 1 : inner + 15) + "lm_head.weight";
    }

    void miss(Route& route) {
        using enum CastOptions::Unmatched;
        const Tensor& source = *route.row.source;
        if (m_options.unmatched == Skip) {
            route.row.status = Status::Skipped;
            m_notices.add(msg("Left out, as nothing in %1 matches", m_target.label()), source.name);
        } else if (m_options.unmatched == Add) {
            route.newName = renamed(source.name);
            m_notices.add(
                msg(m_target.format == Format::Gguf
                        ? "Added as new tensors; llama.cpp refuses a model with tensors that it does not expect"
                        : "Added as new tensors"),
                route.newName);
        } else if (!source.whyUnusable().isEmpty()) {
            throw Error(source.whyUnusable());
        } else if (source.name.contains(".lora_")) {
            fail("it is half of a LoRA adapter, not a weight; merge the adapter into its model, and cast from that");
        } else {
            route.row.status = Status::Unmatched;
            const QStringList hints = m_matcher.namesOfSize(source.data.elements());
            route.row.error = hints.isEmpty() ? msg("no tensor in %1 matches it", m_target.label())
                                              : msg("no tensor in %1 matches it (of the same size: %2)",
                                                    m_target.label(), hints.join(", "));
        }
    }

    const CastInputs& m_inputs;
    const Voice& m_voice;
    const Model& m_target;
    const CastOptions& m_options;
    const ModelFacts& m_facts;
    ModelFacts m_voiceFacts;
    const Matcher& m_matcher;
    gguf::OriginalShapes m_voiceShapes;
    TensorFinder m_targets;
    CastPlan& m_plan;
    GroupedMessages m_notices;
    ptrdiff_t m_included = 0;
    bool m_takesHead = false;
};

} // namespace

std::vector<Route> routeVoice(const CastInputs& inputs, const CastOptions& options, const ModelFacts& facts,
                              const Matcher& matcher, CastPlan& plan) {
    return Router(inputs, options, facts, matcher, plan).run();
}

} // namespace ws
