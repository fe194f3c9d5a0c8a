#include "core/edit/cast/adapter_binding.h"

#include "core/model/adapter.h"
#include "core/model/arithmetic.h"
#include "core/naming/loaded_paths.h"
#include "core/naming/paths.h"

#include <QVersionNumber>

namespace ws {
namespace {

using enum ConverterStep::Kind;

/// PEFT has changed its mind twice about which side of a stack of experts is the input.
bool productLiesAsStack(const Adapter& adapter, bool isStackMarkedTransposed) {
    const std::string_view text = adapter.config ? adapter.config->root()["peft_version"].string() : "";
    const QVersionNumber version = QVersionNumber::fromString(displayText(text));
    if (version < QVersionNumber(0, 19))
        return false;
    return version < QVersionNumber(0, 19, 1) ? isStackMarkedTransposed : !isStackMarkedTransposed;
}

} // namespace

AdapterBinding::AdapterBinding(const CastInputs& inputs, const ModelFacts& facts, const Matcher& matcher,
                               const Tying& tying)
    : m_adapter(*inputs.voice.model->adapter),
      m_target(*inputs.target),
      m_facts(facts),
      m_matcher(matcher),
      m_tying(tying),
      m_names(indexByName(m_target.tensors)) {
    m_facts.isMlx = inputs.voice.facts.isMlx;
    if (m_adapter.style == Adapter::Style::Diffusion || !m_target.components().empty() || !tying.servingEmbeddings())
        m_diffusionNames.emplace(m_target);
    if (m_adapter.style != Adapter::Style::Peft || !m_target.config)
        return;
    const LoadedPaths paths(m_target.config->root());
    for (size_t position = 0; position < m_target.tensors.size(); ++position) {
        const std::string& name = m_target.tensors[position]->name;
        m_byLoadedName.try_emplace(movedPath(lastStepOf(name), {}, paths.of(parentOf(name))), position);
    }
}

std::string AdapterBinding::savedName(const std::string& loaded) const {
    // torch's own attention keeps its fused projection as a bare parameter.
    for (const std::string& name : {loaded, movedPath("in_proj_weight", {}, parentOf(loaded))}) {
        if (m_names.contains(name))
            return name;
        if (const auto found = m_byLoadedName.find(name); found != m_byLoadedName.end())
            return m_target.tensors[found->second]->name;
        if (!loaded.ends_with(".weight"))
            break;
    }
    return loaded;
}

/// Where the two sides of a matrix are equally long, only a rule can say which is the input.
Adaptation AdapterBinding::oriented(const Adaptation& adaptation, Route& route) const {
    if (m_adapter.style != Adapter::Style::Peft || !adaptation.factors)
        return adaptation;
    const Identity& identity = route.identity;
    const ConverterSteps* steps = ggufStepsIn(identity.tower, m_facts);
    const auto has = [&](ConverterStep::Kind kind, std::string_view role) {
        return findStep(steps, kind, role, identity.tail) != nullptr;
    };
    if (adaptation.isOfExperts) {
        const bool isMarked = has(AlternateGateUp, "ffn_gate_up_exps");
        const Shape shape = adaptation.factors->shape();
        if (shape[1] == shape[2] &&
            (!steps || has(MaybeTranspose, identity.role) || (has(Transpose, identity.role) && !isMarked)))
            route.doubt = msg("These experts are square, and it is not known which way round PEFT had them");
        return productLiesAsStack(m_adapter, isMarked) ? adaptation : adaptation.mirrored();
    }
    // PEFT mends fan_in_fan_out layer by layer, so the saved flag is only right for the last layer.
    const bool isGpt2Layer = steps && identity.tail.contains(".c_") && !adaptation.start;
    return isGpt2Layer && has(Transpose, identity.role) != adaptation.isInputFirst ? adaptation.mirrored() : adaptation;
}

/// Trained tokens replace rows of the model's own matrix, and may add some.
void AdapterBinding::startFromTarget(Adaptation& adaptation, const Route& route, const std::string& name) const {
    const auto named = m_names.find(name);
    const std::optional<size_t> position = named != m_names.end()               ? named->second
                                           : route.identity.isHead()            ? m_tying.servingHead()
                                           : route.identity.isTokenEmbeddings() ? m_tying.servingEmbeddings()
                                                                                : std::nullopt;
    if (!position || !adaptation.tokenRows)
        return;
    const TensorData old = unrounded(m_target.tensors[*position]->readableValues());
    if (old.shape.size() != 2 || old.shape[1] != adaptation.tokenRows->shape[1])
        fail("its rows, %1, do not fit %2", formatShape(adaptation.tokenRows->shape), formatShape(old.shape));
    std::set<uint64_t> added(adaptation.tokenIds.begin(), adaptation.tokenIds.end());
    added.erase(added.begin(), added.lower_bound(old.shape[0]));
    if (!added.empty() && *added.rbegin() >= old.shape[0] + added.size())
        fail("it trains token %1, but the model has %2 rows and the adapter lacks some of those between",
             *added.rbegin(), old.shape[0]);
    const uint64_t known = old.elements();
    adaptation.start =
        computed({old.shape[0] + added.size(), old.shape[1]}, [=](uint64_t first, std::span<float> into) {
            std::ranges::fill(into, 0);
            if (first < known)
                old.readValues(first, into.first(std::min<uint64_t>(into.size(), known - first)));
        });
}

void AdapterBinding::bind(Route& route, const std::string& name, const std::string& prefix) const {
    const Tensor& source = *route.row.source;
    Tensor bound{.name = savedName(prefix + name), .data = source.readableValues(), .id = source.id};
    route.identity = identify(bound.name, m_facts);
    Adaptation adaptation = oriented(*source.adaptation, route);
    if (adaptation.isInputFirst != source.adaptation->isInputFirst)
        bound.data = adaptation.delta(mirrored(bound.data.shape)).value_or(bound.data);
    if (adaptation.tokenRows && !adaptation.start)
        startFromTarget(adaptation, route, bound.name);
    if (adaptation.start)
        bound.data = adaptation.appliedTo(*adaptation.start);
    route.arrival = adaptation.onlyAdds()       ? Route::Arrival::Added
                    : adaptation.onlyReplaces() ? Route::Arrival::Replacing
                                                : Route::Arrival::Nudged;
    bound.adaptation = std::make_shared<Adaptation>(std::move(adaptation));
    route.bound = std::make_shared<Tensor>(std::move(bound));
}

/// transformers renames some modules as it loads them, such as Mixtral's router.
std::vector<Link> AdapterBinding::byRoleAlone(const Route& route) const {
    const Identity& ours = route.identity;
    std::vector<Link> links;
    for (size_t position = 0; position < m_target.tensors.size() && !ours.role.empty() && ours.layer >= 0; ++position) {
        const Identity& theirs = m_matcher.identities()[position];
        const auto placeOf = [](const Identity& each) {
            return std::tie(each.layer, each.role, each.tower, each.expert, each.stack, each.suffix);
        };
        if (placeOf(ours) == placeOf(theirs) && m_target.tensors[position]->trueShape() == route.bound->data.shape)
            links.push_back(m_matcher.linkTo(position, MatchKind::Role, ours, route.bound->data.shape));
    }
    return links.size() == 1 ? links : std::vector<Link>();
}

std::vector<Link> AdapterBinding::match(const Route& route, const std::string& prefix) const {
    const std::string_view name = route.bound->name;
    const Shape& shape = route.bound->data.shape;
    if (m_diffusionNames && !m_names.contains(name)) {
        const std::string_view component = prefix.ends_with('/') ? prefix : std::string_view();
        const std::string_view inner = name.substr(name.starts_with(component) ? component.size() : 0);
        std::vector<Link> links = m_diffusionNames->match(inner, shape, component);
        // Two text encoders have the same names, so a likeness of names must not choose between them.
        const bool hasNetworks = !m_target.config && m_target.format != Format::Gguf;
        if (!links.empty() ||
            (m_adapter.style == Adapter::Style::Diffusion && hasNetworks && DiffusionNames::hasNetworkPrefix(inner)))
            return links;
    }
    const std::vector<Link> links = m_matcher.match(name, route.identity, shape);
    return links.empty() ? byRoleAlone(route) : links;
}

} // namespace ws
