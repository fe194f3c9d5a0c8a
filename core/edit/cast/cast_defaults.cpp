#include "core/edit/cast/cast_defaults.h"

#include "core/edit/cast/cast_swap.h"
#include "core/naming/branches.h"

namespace ws {
namespace {

std::vector<std::string> counterpartsInVoice(const CastInputs& inputs, const Tensor& target,
                                             const std::string& branch) {
    const Model& voice = *inputs.voice.model;
    const ModelFacts facts = inputs.targetFacts.orElse(inputs.voice.facts);
    const Matcher matcher(voice, facts);
    const std::string name = branch.empty() ? target.name : branch + target.name.substr(target.name.find('/') + 1);
    const auto links = attempt([&] { return matcher.match(name, identify(name, facts), target.trueShape()); });
    std::vector<std::string> names;
    for (const Link& link : links.value_or(std::vector<Link>()))
        names.push_back(voice.tensors[link.target]->name);
    return names;
}

/// The first branch that holds all the dragged tensors. A model with branches of its own takes the names as they are.
std::string branchFor(const CastInputs& inputs, const std::vector<std::string>& dragged) {
    if (!branchesIn(*inputs.target).empty())
        return {};
    for (const Branch& branch : separableBranchesIn(*inputs.voice.model)) {
        if (std::ranges::all_of(dragged, [&](const std::string& name) { return name.starts_with(branch.prefix); }))
            return branch.prefix;
    }
    return {};
}

/// A branch that is dropped whole on an FP8 model is meant for its FP8 matrices.
Type swappedTypeFor(const Model& model, const Tensor* aim) {
    for (const Type type : fp8MatrixTypesIn(model)) {
        if (!aim || isMatrixOf(*aim, type))
            return type;
    }
    return nullptr;
}

} // namespace

CastOptions optionsForDrop(const CastInputs& inputs, std::vector<std::string> tensors, const std::string& aim) {
    CastOptions options{.tensors = std::move(tensors)};
    const TensorPtr target = aim.empty() ? nullptr : inputs.target->find(aim);
    options.stripPrefix = branchFor(inputs, options.tensors);
    if (!options.stripPrefix.empty() && options.tensors.empty())
        options.onlyType = swappedTypeFor(*inputs.target, target.get());
    if (target) {
        if (options.tensors.size() == 1)
            options.targetBySource[options.tensors.front()] = aim;
        else if (inputs.voice.kind == VoiceKind::Lone)
            options.targetBySource[inputs.voice.tensors.front()->name] = aim;
        else if (options.tensors.empty())
            options.tensors = counterpartsInVoice(inputs, *target, options.stripPrefix);
    }
    CastOptions trial = options;
    trial.measuresSurvival = false;
    const std::optional<TiedHead> tied = planCast(inputs, trial).tiedHead;
    options.speak = !options.onlyType && tied && tied->voiceIsTrueHead && tied->whyNoSpeak.isEmpty();
    return options;
}

} // namespace ws
