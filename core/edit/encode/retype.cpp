#include "core/edit/encode/retype.h"

#include "core/edit/encode/output_type.h"
#include "core/edit/encode/survival.h"
#include "core/edit/history.h"
#include "core/edit/tensors/selection.h"

namespace ws {
namespace {

QStringList noticesOfErasedBlends(const std::vector<NewWeight>& weights, const gguf::ScaleRules& scales) {
    const auto isBlended = [](const NewWeight& weight) {
        return weight.beforeBlend && weight.encoded.data.type->encode;
    };
    SampleBudget budget(std::ranges::count_if(weights, isBlended));
    SurvivalNotices notices;
    GroupedMessages unknown;
    for (const NewWeight& weight : weights | std::views::filter(isBlended)) {
        const Type type = weight.encoded.data.type;
        const auto survival = attempt([&] {
            return ChangeSample({{*weight.beforeBlend, unrounded(weight.encoded.values())}}, nullptr,
                                tensorScaleFor(scales, weight.name), budget)
                .survivalIn(type);
        });
        throwIfJobStopped();
        if (!survival)
            unknown.add(msg("It is not known how much of the pending change survives in %1", type->name), weight.name);
        else if (const std::optional<Survival>& known = *survival; known && known->isSurelyErased())
            notices.addErased(weight.name, type, known->share);
    }
    return notices.messages() + unknown.messages();
}

void askAboutQuantized(Draft& draft, const std::vector<Retyping>& retypings) {
    QStringList quantized;
    bool addsError = false;
    for (const Retyping& retyping : retypings) {
        const Tensor& tensor = *draft.model.tensors[retyping.position];
        const bool isPacked = tensor.packing && !tensor.awaitsPacking();
        const Type stored = isPacked ? tensor.storedType() : unrounded(tensor.data).type;
        if ((stored->isBlock() || isPacked) && stored != retyping.type) {
            quantized << displayText(tensor.name);
            addsError = addsError || retyping.type->isBlock();
        }
    }
    if (quantized.isEmpty())
        return;
    const QString subject = quantized.size() == 1 ? msg("%1 is quantized already.", quantized.front())
                                                  : msg("%1 of the tensors that change are quantized already (%2).",
                                                        quantized.size(), formatList(quantized, 2));
    draft.questions.push_back(
        {Question::Kind::AlreadyQuantized,
         msg(addsError ? "%1 The new error adds to the old, so the F16 or BF16 model is a better start. Quantize again?"
                       : "%1 A wider type adds size, but brings no precision back. Convert anyway?",
             subject)});
}

/// A clause, or nothing.
QString whyNotRetyped(const Model& model, const Tensor& tensor, Type type) {
    if (const QString reason = tensor.whyUnusable(); !reason.isEmpty())
        return reason;
    if (!tensor.data.type->holdsWeights())
        return msg("they hold integers, not weights");
    const bool onlyDropsPendingEncoding = !tensor.packing && unrounded(tensor.values()).type == type;
    if (onlyDropsPendingEncoding)
        return {};
    return whyUnwritable(type, model.format, rowLength(tensor.data.shape),
                         lacksImportance(tensor.name, tensor.data.source->importance() != nullptr));
}

} // namespace

void encodeAgain(Draft& draft, const std::vector<Retyping>& retypings, std::optional<WantedLabel> label) {
    const Model source = draft.model;
    const EncodingRules rules(source);
    std::vector<NewWeight> weights;
    GroupedMessages errors;
    for (const Retyping& retyping : retypings) {
        const Tensor& tensor = *source.tensors[retyping.position];
        const auto result = attempt([&] {
            return rules.encode(tensor.name, unrounded(tensor.readableValues()), retyping.type, retyping.importance);
        });
        if (result)
            weights.push_back({.name = tensor.name,
                               .position = retyping.position,
                               .encoded = *result,
                               .change = msg("converted to %1", retyping.type->name),
                               .beforeBlend = tensor.beforeBlend});
        else
            errors.add(msg("These tensors cannot change their type, as %1", result.error().message()), tensor.name);
    }
    throwIfAny(errors.messages());
    const QStringList erasures = noticesOfErasedBlends(weights, rules.scales());
    draft.notices += erasures;
    draft.erasures += erasures;
    replaceWeights(draft, weights, {.label = label, .endsQuantization = true});
}

void retype(Draft& draft, const std::vector<Retyping>& retypings, std::optional<WantedLabel> label) {
    if (retypings.empty())
        return;
    HistoryEntry history{.operation = "quantize", .source = draft.model.label()};
    for (const Retyping& retyping : retypings)
        history.types.insert(retyping.type->name);
    askAboutQuantized(draft, retypings);
    encodeAgain(draft, retypings, label);
    appendHistory(draft.model, history);
}

void changeType(Draft& draft, const std::vector<std::string>& patterns, Type type) {
    Model& model = draft.model;
    std::vector<Retyping> retypings;
    GroupedMessages errors;
    for (const size_t position : selectTensors(model, patterns)) {
        const Tensor& tensor = *model.tensors[position];
        if (tensor.storedType() == type)
            continue;
        if (const QString fault = whyNotRetyped(model, tensor, type); fault.isEmpty())
            retypings.push_back({position, type, tensor.data.source->importance()});
        else
            errors.add(msg("These tensors cannot become %1, as %2", type->name, fault), tensor.name);
    }
    throwIfAny(errors.messages());
    if (retypings.empty())
        return;
    draft.steps << msg("convert %1 to %2",
                       describeTensors(model.tensors[retypings.front().position]->name, retypings.size()), type->name);
    retype(draft, retypings);
}

} // namespace ws
