#include "core/edit/cast/adapter_binding.h"

#include "core/base/hints.h"
#include "core/edit/history.h"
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

/// GPT-2 and its kin store a layer [in, out], which shows where the layer widens.
Answer hasInputFirstLayers(const Model& model) {
    for (const TensorPtr& tensor : model.tensors) {
        if (const Shape& shape = tensor->data.shape;
            tensor->name.ends_with(".c_fc.weight") && shape.size() == 2 && shape[0] != shape[1])
            return shape[0] < shape[1] ? Answer::Yes : Answer::No;
    }
    return Answer::Unknown;
}

/// What ViT and its kin save a module as, which transformers 5 renames as it loads.
std::vector<std::string> olderVisionNames(const std::string& loaded) {
    using Renaming = std::pair<const char*, const char*>;
    static constexpr auto renamings = std::to_array<Renaming>({{".attention.q_proj.", ".attention.attention.query."},
                                                               {".attention.k_proj.", ".attention.attention.key."},
                                                               {".attention.v_proj.", ".attention.attention.value."},
                                                               {".attention.o_proj.", ".attention.output.dense."},
                                                               {".mlp.fc1.", ".intermediate.dense."},
                                                               {".mlp.fc2.", ".output.dense."}});
    QString name = QString::fromStdString(loaded);
    for (const auto& [now, before] : renamings)
        name.replace(now, before);
    static const QRegularExpression layers(R"((?<![^.])(encoder\.)?layers\.)");
    return {name.toStdString(), QString(name).replace(layers, "encoder.layer.").toStdString(),
            QString(name).replace(".attention.attention.", ".attention.self.").toStdString()};
}

/// The first `rows` rows of `old`, and where it has fewer, those of `rest` or else zeros.
TensorData withRowCount(const TensorData& old, uint64_t rows, const std::optional<TensorData>& rest) {
    const uint64_t known = old.elements();
    return computed({rows, old.shape[1]}, [=](uint64_t first, std::span<float> into) {
        std::ranges::fill(into, 0);
        if (rest && first + into.size() > known)
            rest->readValues(first, into);
        if (first < known)
            old.readValues(first, into.first(std::min<uint64_t>(into.size(), known - first)));
    });
}

} // namespace

AdapterBinding::AdapterBinding(const CastInputs& inputs, const ModelFacts& facts, const Matcher& matcher,
                               const Tying& tying)
    : m_adapter(*inputs.voice.model->adapter),
      m_target(*inputs.target),
      m_facts(facts),
      m_matcher(matcher),
      m_tying(tying),
      m_names(indexByName(m_target.tensors)),
      m_withVoices(tensorsWithVoices(m_target)),
      m_hasInputFirstLayers(hasInputFirstLayers(m_target)) {
    m_facts.isMlx = inputs.voice.facts.isMlx;
    if (m_adapter.style == Adapter::Style::Diffusion || !m_target.components().empty() || !tying.servingEmbeddings())
        m_diffusionNames.emplace(m_target);
    if (m_adapter.style != Adapter::Style::Peft || !m_target.components().empty())
        return;
    for (const auto& [name, position] : m_names) {
        for (size_t dot = name.find('.'); dot != std::string_view::npos; dot = name.find('.', dot + 1))
            m_byEnding.emplace(name.substr(dot + 1), position);
    }
    if (!m_target.config)
        return;
    const LoadedPaths paths(m_target.config->root());
    for (size_t position = 0; position < m_target.tensors.size(); ++position) {
        const std::string& name = m_target.tensors[position]->name;
        m_byLoadedName.try_emplace(movedPath(lastStepOf(name), {}, paths.of(parentOf(name))), position);
    }
}

/// An adapter that was trained on one part of a model, such as its vision tower, does not say which. Empty for a miss.
std::string AdapterBinding::nameEndingIn(const std::string& tail, const Shape& shape) const {
    QStringList names;
    for (auto [entry, end] = m_byEnding.equal_range(tail); entry != end; ++entry) {
        if (const Tensor& tensor = *m_target.tensors[entry->second];
            elementCount(tensor.trueShape()) == elementCount(shape))
            names << QString::fromStdString(tensor.name);
    }
    names.sort();
    if (names.size() > 1)
        fail("it fits several parts of %1 (%2), so give the prefix of the one that it was trained on%3",
             m_target.label(), formatList(names), hint(Hint::AddPrefix));
    return names.value(0).toStdString();
}

std::string AdapterBinding::savedName(const std::string& loaded, const Shape& shape) const {
    std::vector<std::string> names{loaded};
    // torch's own attention keeps its fused projection as a bare parameter.
    if (loaded.ends_with(".weight"))
        names.push_back(movedPath("in_proj_weight", {}, parentOf(loaded)));
    if (m_adapter.style == Adapter::Style::Peft && !m_names.contains(loaded))
        std::ranges::move(olderVisionNames(loaded), std::back_inserter(names));
    for (const std::string& name : names) {
        if (m_names.contains(name))
            return name;
        if (const auto found = m_byLoadedName.find(name); found != m_byLoadedName.end())
            return m_target.tensors[found->second]->name;
        if (std::string longer = nameEndingIn(name, shape); !longer.empty())
            return longer;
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
    if (!identity.tail.contains(".c_") || adaptation.start || (!steps && m_hasInputFirstLayers == Answer::Unknown))
        return adaptation;
    const bool isInputFirst = steps ? has(Transpose, identity.role) : m_hasInputFirstLayers == Answer::Yes;
    return isInputFirst == adaptation.isInputFirst ? adaptation : adaptation.mirrored();
}

/// Trained tokens replace rows of the model's own matrix, and may add some. The adapter's copy of its base's matrix
/// gives way to the model's where an earlier voice would be lost with that.
void AdapterBinding::chooseStart(Adaptation& adaptation, Route& route, const std::string& name) const {
    const auto named = m_names.find(name);
    const std::optional<size_t> position = named != m_names.end()               ? named->second
                                           : route.identity.isHead()            ? m_tying.servingHead()
                                           : route.identity.isTokenEmbeddings() ? m_tying.servingEmbeddings()
                                                                                : std::nullopt;
    if (!position)
        return;
    const Tensor& target = *m_target.tensors[*position];
    const bool holdsVoice = m_withVoices.contains(target.name);
    if (adaptation.start && (!adaptation.isStartFrozen || !holdsVoice)) {
        if (holdsVoice)
            route.notice = msg("The adapter holds these whole, so it overwrites what was cast into them before");
        else if (adaptation.isStartFrozen)
            route.notice = msg("These start from the adapter’s own copy of its base, as in PEFT");
        return;
    }
    const std::optional<TensorData>& own = adaptation.start ? adaptation.start : adaptation.tokenRows;
    if (!own)
        return;
    const TensorData old = unrounded(target.readableValues());
    if (old.shape.size() != 2 || own->shape.size() != 2 || old.shape[1] != own->shape[1])
        fail("its rows, %1, do not fit %2", formatShape(own->shape), formatShape(old.shape));
    if (adaptation.start) {
        route.notice =
            msg("These hold an earlier voice, so the adapter’s copy of its base gives only rows that are new");
        adaptation.start = withRowCount(old, own->shape[0], adaptation.start);
        return;
    }
    std::set<uint64_t> added(adaptation.tokenIds.begin(), adaptation.tokenIds.end());
    added.erase(added.begin(), added.lower_bound(old.shape[0]));
    if (!added.empty() && *added.rbegin() >= old.shape[0] + added.size())
        fail("it trains token %1, but the model has %2 rows and the adapter lacks some of those between",
             *added.rbegin(), old.shape[0]);
    adaptation.start = withRowCount(old, old.shape[0] + added.size(), std::nullopt);
}

void AdapterBinding::bind(Route& route, const std::string& name, const std::string& prefix) const {
    const Tensor& source = *route.row.source;
    Tensor bound{.name = savedName(prefix + name, source.data.shape), .data = source.readableValues(), .id = source.id};
    route.identity = identify(bound.name, m_facts);
    Adaptation adaptation = oriented(*source.adaptation, route);
    if (adaptation.isInputFirst != source.adaptation->isInputFirst)
        bound.data = adaptation.delta(mirrored(bound.data.shape)).value_or(bound.data);
    chooseStart(adaptation, route, bound.name);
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
