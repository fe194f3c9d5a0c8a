#include "core/edit/cast_defaults.h"

namespace ws {
namespace {

std::vector<std::string> counterpartsInVoice(const CastInputs& inputs, const Tensor& target) {
    const Model& voice = *inputs.voice.model;
    const ModelFacts facts = inputs.targetFacts.orElse(inputs.voice.facts);
    const Matcher matcher(voice, facts);
    const auto links =
        attempt([&] { return matcher.match(target.name, identify(target.name, facts), target.data.shape); });
    std::vector<std::string> names;
    for (const Link& link : links.value_or(std::vector<Link>()))
        names.push_back(voice.tensors[link.target]->name);
    return names;
}

} // namespace

CastOptions optionsForDrop(const CastInputs& inputs, std::vector<std::string> tensors, const std::string& aim) {
    CastOptions options{.tensors = std::move(tensors)};
    if (const TensorPtr target = aim.empty() ? nullptr : inputs.target->find(aim)) {
        if (options.tensors.size() == 1)
            options.targetBySource[options.tensors.front()] = aim;
        else if (inputs.voice.kind == VoiceKind::Lone)
            options.targetBySource[inputs.voice.tensors.front()->name] = aim;
        else if (options.tensors.empty())
            options.tensors = counterpartsInVoice(inputs, *target);
    }
    const std::optional<TiedHead> tied = planCast(inputs, options).tiedHead;
    options.speak = tied && tied->voiceIsTrueHead && tied->whyNoSpeak.isEmpty();
    return options;
}

} // namespace ws
