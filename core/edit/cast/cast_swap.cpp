#include "core/edit/cast/cast_swap.h"

#include "core/base/grouped_messages.h"
#include "core/base/hints.h"
#include "core/naming/branches.h"

namespace ws {
namespace {

using Status = CastRow::Status;

/// Codes that are narrower than their stored type, such as pairs of FP4 in U8, do not count as that type.
bool isStoredIn(const Tensor& tensor, Type type) {
    const TensorData& codes = tensor.packing ? tensor.packing->parts.front()->data : tensor.data;
    return codes.type == type && codes.shape == tensor.data.shape && (!tensor.packing || type->kind == TypeKind::Float);
}

/// The components of a pipeline that could each take the same tensor of the voice.
QStringList rivalComponents(const CastInputs& inputs, const CastOptions& options) {
    std::unordered_map<std::string, QStringList> byVoiceName;
    for (const TensorPtr& tensor : inputs.target->tensors) {
        const std::string& component = inputs.target->shards[tensor->shard].component;
        const std::string_view inner = withoutComponent(tensor->name, component);
        if (inner != tensor->name && isMatrixOf(*tensor, options.onlyType))
            byVoiceName[options.stripPrefix + std::string(inner)] << displayText(component);
    }
    for (const TensorPtr& tensor : inputs.voice.tensors) {
        if (const auto found = byVoiceName.find(tensor->name); found != byVoiceName.end() && found->second.size() > 1)
            return found->second;
    }
    return {};
}

class Swapper {
public:
    Swapper(std::vector<Route>& routes, const CastInputs& inputs, const CastOptions& options, const Matcher& matcher)
        : m_routes(routes),
          m_inputs(inputs),
          m_target(*inputs.target),
          m_options(options),
          m_matcher(matcher),

          m_targetNames(indexByName(m_target.tensors)),
          m_report{.type = options.onlyType} {
        for (Route& route : routes)
            m_byName.emplace(route.row.source->name, &route);
    }

    void run(CastPlan& plan) {
        for (Route& route : m_routes)
            keepIfWeight(route);
        for (const Route* weight : m_weights)
            bringBiasOf(*weight);
        tally();
        std::erase_if(m_routes, [&](const Route& route) { return !m_kept.contains(route.row.source.get()); });
        // What the chosen component lacks must not be lost among the weights of the others.
        std::ranges::stable_partition(m_report.notSwapped,
                                      [&](const std::string& name) { return name.starts_with(m_options.addPrefix); });
        plan.notices += m_notices.messages();
        plan.swap = std::move(m_report);
    }

private:
    bool isSwappable(const Link& link) const {
        const Tensor& target = *m_target.tensors[link.target];
        return isStoredIn(target, m_options.onlyType) && target.trueShape().size() == 2;
    }

    std::optional<size_t> biasBeside(size_t weight) const {
        const std::string name = biasNameOf(m_target.tensors[weight]->name);
        const auto found = name.empty() ? m_targetNames.end() : m_targetNames.find(name);
        return found == m_targetNames.end() ? std::nullopt : std::optional(found->second);
    }

    void keepIfWeight(Route& route) {
        CastRow& row = route.row;
        std::erase_if(route.links, [&](const Link& link) { return !route.newName.empty() || !isSwappable(link); });
        if (row.status == Status::Cast && route.links.empty() && m_options.targetBySource.contains(row.source->name))
            route.refuse(msg("its target is no %1 matrix", m_options.onlyType->name));
        // What cannot be matched might have been one of the matrices, unless it is a vector.
        const bool mayBeWeight = row.status != Status::Cast && row.source->data.shape.size() >= 2;
        if (!route.links.empty() || mayBeWeight) {
            m_kept.insert(row.source.get());
            m_weights.push_back(&route);
        }
    }

    void bringBiasOf(const Route& weight) {
        const std::string name = biasNameOf(weight.row.source->name);
        const auto found = name.empty() ? m_byName.end() : m_byName.find(name);
        if (found == m_byName.end() || !m_kept.insert(found->second->row.source.get()).second)
            return;
        Route& bias = *found->second;
        if (bias.row.status == Status::Excluded)
            return;
        if (weight.row.status != Status::Cast)
            bias = {.row = {.source = bias.row.source, .status = Status::Skipped}};
        else if (const auto directed = attempt([&] { follow(bias, weight); }); !directed)
            bias.refuse(directed.error().message());
    }

    /// A bias goes where its weight went, whatever its own name would match.
    void follow(Route& bias, const Route& weight) {
        const Link& first = weight.links.front();
        if (!first.from.isWhole || !first.to.isWhole) {
            std::erase_if(bias.links, [&](const Link& link) {
                return std::ranges::none_of(weight.links,
                                            [&](const Link& each) { return biasBeside(each.target) == link.target; });
            });
            if (bias.links.empty())
                fail("its weight is split or joined, and the bias has no such place");
            return;
        }
        bias = {.row = {.source = bias.row.source},
                .bound = bias.bound,
                .arrival = bias.arrival,
                .identity = bias.identity};
        const Shape& shape = bias.row.source->trueShape();
        if (const auto target = biasBeside(first.target)) {
            bias.links = {m_matcher.linkTo(*target, first.kind, bias.identity, shape)};
            return;
        }
        bias.newName = biasNameOf(m_target.tensors[first.target]->name);
        if (bias.newName.empty())
            fail("the target of its weight has a name that no bias goes with");
        m_notices.add(msg("%1 lacks these biases, so they are added, and a loader must expect them", m_target.label()),
                      bias.newName);
    }

    void tally() {
        std::set<size_t> replaced;
        for (const Route& route : m_routes) {
            if (route.row.status != Status::Cast || !m_kept.contains(route.row.source.get()))
                continue;
            for (const Link& link : route.links)
                replaced.insert(link.target);
            m_report.biases += route.links.empty() ? 1 : 0;
        }
        for (size_t position = 0; position < m_target.tensors.size(); ++position) {
            const Tensor& tensor = *m_target.tensors[position];
            const bool isWeight = tensor.data.shape.size() >= 2 || tensor.name.ends_with("weight");
            if (replaced.contains(position) && isSwappable({position})) {
                ++m_report.weights;
                if (const auto bias = biasBeside(position); bias && !replaced.contains(*bias))
                    m_notices.add(
                        msg("No bias comes from %1 for these, so the model's own stays", m_inputs.voice.model->label()),
                        m_target.tensors[*bias]->name);
            } else if (replaced.contains(position)) {
                ++m_report.biases;
            } else if (isWeight && isStoredIn(tensor, m_options.onlyType)) {
                m_report.notSwapped.push_back(tensor.name);
            }
        }
    }

    std::vector<Route>& m_routes;
    const CastInputs& m_inputs;
    const Model& m_target;
    const CastOptions& m_options;
    const Matcher& m_matcher;

    NameIndex m_targetNames;
    std::unordered_map<std::string_view, Route*> m_byName;
    std::vector<const Route*> m_weights;
    std::set<const Tensor*> m_kept;
    GroupedMessages m_notices;
    SwapReport m_report;
};

} // namespace

bool isMatrixOf(const Tensor& tensor, Type type) {
    return tensor.data.shape.size() == 2 && isStoredIn(tensor, type);
}

std::vector<Type> fp8MatrixTypesIn(const Model& model) {
    std::vector<Type> types{findType("F8_E4M3"), findType("F8_E5M2")};
    std::erase_if(types, [&](Type type) {
        return std::ranges::none_of(model.tensors, [type](const TensorPtr& each) { return isMatrixOf(*each, type); });
    });
    return types;
}

std::string biasNameOf(std::string_view weightName) {
    constexpr std::string_view ending = "weight";
    return weightName.ends_with(ending) ? std::string(weightName.substr(0, weightName.size() - ending.size())) + "bias"
                                        : std::string();
}

QString whyNoSwap(const CastInputs& inputs, const CastOptions& options) {
    if (!options.onlyType)
        return {};
    if (options.reproducesTune(inputs.voice))
        return msg("A cast onto only the %1 matrices cannot take an adapter, or everything of a model.",
                   options.onlyType->name);
    if (!options.onto.empty() || options.speak || options.unmatched == CastOptions::Unmatched::Add)
        return msg("A cast onto only the %1 matrices cannot also name a target, speak or add tensors.",
                   options.onlyType->name);
    if (!options.tensors.empty() || !options.excluded.empty() || !options.addPrefix.empty())
        return {};
    const Model& voice = *inputs.voice.model;
    if (options.stripPrefix.empty() && branchesIn(voice).size() > 1 && branchesIn(*inputs.target).empty())
        return msg("%1 has several branches. Choose the one to cast%2.", voice.label(), hint(Hint::ChooseBranch));
    if (const QStringList rivals = rivalComponents(inputs, options); !rivals.isEmpty())
        return msg("Several components of %1 have these weights (%2). Choose the one to cast onto%3.",
                   inputs.target->label(), formatList(rivals), hint(Hint::ChooseComponent));
    return {};
}

void narrowToSwap(std::vector<Route>& routes, const CastInputs& inputs, const CastOptions& options,
                  const Matcher& matcher, CastPlan& plan) {
    Swapper(routes, inputs, options, matcher).run(plan);
}

QString SwapReport::text() const {
    return msg("%1 of %2 %3 %4 swapped, with %5.", weights, weights + notSwapped.size(), type->name,
               weights + notSwapped.size() == 1 ? "weight" : "weights", counted(biases, "%1 bias", "%1 biases"));
}

} // namespace ws
