#include "core/architectures/steps.h"

#include "core/base/text.h"

namespace ws {
namespace {

bool fitsPattern(std::string_view pattern, std::string_view module) {
    const bool hasOpenStart = pattern.starts_with('*');
    pattern.remove_prefix(hasOpenStart ? 1 : 0);
    const bool hasOpenEnd = pattern.ends_with('*');
    pattern.remove_suffix(hasOpenEnd ? 1 : 0);
    if (hasOpenStart)
        return hasOpenEnd ? module.contains(pattern) : module.ends_with(pattern);
    return hasOpenEnd ? module.starts_with(pattern) : module == pattern;
}

bool namesModule(std::string_view words, std::string_view ggufModule, std::string_view module) {
    const auto fits = [module](std::string_view pattern) { return fitsPattern(pattern, module); };
    return hasWord(words, ggufModule) || (!module.empty() && std::ranges::any_of(split(words, ' '), fits));
}

} // namespace

bool ConverterStep::concerns(std::string_view ggufModule, std::string_view module) const {
    return namesModule(modules, ggufModule, module) && !namesModule(except, ggufModule, module);
}

const ConverterStep* findStep(const ConverterSteps* steps, ConverterStep::Kind kind, std::string_view ggufModule,
                              std::string_view module) {
    if (!steps)
        return nullptr;
    const auto found = std::ranges::find_if(
        *steps, [&](const ConverterStep& step) { return step.kind == kind && step.concerns(ggufModule, module); });
    return found == steps->end() ? nullptr : &*found;
}

} // namespace ws
