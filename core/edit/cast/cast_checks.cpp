#include "core/edit/cast/cast_checks.h"

#include "core/base/hints.h"
#include "core/edit/cast/adapter_base.h"
#include "core/edit/cast/cast_sides.h"
#include "core/edit/cast/tokenizer_change.h"
#include "core/formats/adapter/folding.h"

#include <cmath>

namespace ws {
namespace {

/// Weights and differences look alike, and taking one for the other ruins the result.
void checkKinds(const CastInputs& inputs, CastPlan& plan) {
    const QString voice = inputs.voice.model->label();
    if (mayBeDelta(*inputs.voice.model))
        plan.notices << msg("The voice.json beside %1 is ignored, because the folder holds other weight files. "
                            "So this is not fused as a delta; if it is one, give it a folder of its own.",
                            voice);
    if (foldedIfAdapter(inputs.target) != inputs.target)
        plan.notices << msg(
            "%1 is an adapter, so its stored tensors are what is cast onto, and its scale stays. To use "
            "an adapter, or to mix two, cast them onto their base model.",
            inputs.target->label());
    if (isDelta(*inputs.target) && !inputs.voice.isDelta)
        plan.errors << msg("%1 is a delta and %2 holds weights, which cannot take the place of differences. To "
                           "fuse the delta, cast it onto the model.",
                           inputs.target->label(), voice);
}

void checkStrength(const CastInputs& inputs, const CastOptions& options, CastPlan& plan) {
    if (!std::isfinite(static_cast<float>(options.strength)))
        plan.errors << msg("The strength must be a finite number.");
    else if (options.strength == 0 || (!inputs.voice.isDelta && (options.strength < 0 || options.strength > 1)))
        plan.notices << msg(options.strength == 0 ? "At strength 0 the voice has no effect."
                                                  : "A strength outside 0 to 1 extrapolates beyond the two models.");
    if (std::isfinite(options.strength) && std::abs(options.strength) > 5)
        plan.notices << msg(
            "A strength of %1 is %1 times the voice, which is likely to ruin the model. For %1% write %2.",
            QString::number(options.strength), QString::number(options.strength / 100));
}

void checkFiles(const CastInputs& inputs, const CastOptions& options, CastPlan& plan) {
    for (const Problem& problem : inputs.target->problems) {
        if (problem.severity == Problem::Severity::MissingData)
            plan.errors << msg("%1 is incomplete. %2", inputs.target->label(), problem.text);
    }
    // What is absent from a voice cannot be seen to be: a head in a lost shard would pass for a tied one.
    for (const Problem& problem : inputs.voice.model->problems) {
        if (problem.severity == Problem::Severity::MissingData && options.tensors.empty())
            plan.errors << msg("%1 is incomplete, so name the tensors to take from it. %2", inputs.voice.model->label(),
                               problem.text);
        else if (problem.severity >= Problem::Severity::Damage)
            plan.notices << msg("%1 is damaged. %2", inputs.voice.model->label(), problem.text);
    }
}

void askAboutAdapter(const CastInputs& inputs, const Adapter& adapter, CastPlan& plan) {
    const auto ask = [&](Question::Kind kind, const QString& doubt) {
        if (!doubt.isEmpty())
            plan.questions.push_back({kind, msg("%1: %2 Fuse it anyway?", inputs.voice.model->label(), doubt)});
    };
    const BaseCheck& base = *inputs.baseCheck.get();
    ask(Question::Kind::OtherBase, adapter.changedBase);
    ask(Question::Kind::OtherBase, base.difference);
    if (!base.notice.isEmpty())
        plan.notices << base.notice;
    for (const QString& doubt : adapter.doubts)
        ask(Question::Kind::UnknownRule, doubt);
    // Only diffusion tools have the custom that no alpha means a scale of 1.
    const Tying tying = adapter.isScaleAssumed ? tyingOf(*inputs.target) : Tying();
    if (tying.servingEmbeddings() && inputs.targetFacts.rules && adapter.doubts.isEmpty())
        ask(Question::Kind::UnknownRule,
            msg("It has no adapter_config.json and no alphas, so its scale is taken to be 1."));
}

/// A clause, or nothing.
QString whyTokenizerIsNotWanted(const CastInputs& inputs, const CastOptions& options, const CastPlan& plan) {
    if (!options.reproducesTune(inputs.voice) || !options.tensors.empty())
        return msg("only chosen tensors are taken%1", inputs.voice.model->adapter ? "" : hint(Hint::TakeEverything));
    const auto isLeftOutSide = [&](const CastRow& row) {
        const Identity identity = identify(row.source->name, inputs.voice.facts);
        return identity.isHead() || identity.isTokenEmbeddings();
    };
    const auto isExcluded = [](const CastRow& row) { return row.status == CastRow::Status::Excluded; };
    if (!inputs.tokenizerChange.get()->newTokens.empty() &&
        std::ranges::any_of(plan.rows | std::views::filter(isExcluded), isLeftOutSide))
        return msg("the rows of its tokens are left out");
    if (options.keepsTokenizer)
        return msg("you have asked");
    return options.strength > 0 ? QString() : msg("the strength is not positive");
}

} // namespace

bool checkCastInputs(const CastInputs& inputs, const CastOptions& options, const ModelFacts& facts, CastPlan& plan) {
    checkStrength(inputs, options, plan);
    checkKinds(inputs, plan);
    if (!options.architecture.empty() && !facts.rules)
        plan.errors << msg("Weightsmith has no rules for the architecture \"%1\".", options.architecture);
    checkFiles(inputs, options, plan);
    const std::shared_ptr<const Adapter>& adapter = inputs.voice.model->adapter;
    if (!adapter)
        return true;
    for (const QString& refusal : adapter->refusals)
        plan.errors << msg("%1 cannot be fused. %2", inputs.voice.model->label(), refusal);
    return adapter->refusals.isEmpty();
}

void askAboutModels(const CastInputs& inputs, const CastOptions& options, bool touchesVocabulary, CastPlan& plan) {
    const Voice& voice = inputs.voice;
    const std::string& ours = voice.facts.architecture;
    const std::string& theirs = inputs.targetFacts.architecture;
    if (architecturesDiffer(ours, theirs))
        plan.questions.push_back(
            {Question::Kind::Architecture,
             msg("The architectures differ: the voice is from %1 and the model is %2. Cast anyway?", ours, theirs)});
    if (voice.model->adapter)
        askAboutAdapter(inputs, *voice.model->adapter, plan);

    // A tune may have added tokens. Other differences show another base, whichever tensors are cast.
    const auto isMoreThanTuned = [&] {
        const TokenizerChange& change = *inputs.tokenizerChange.get();
        return change.isAnother || !change.tuned.tokens;
    };
    const bool areOthers = tokenizersDiffer(voice.tokenizer, inputs.targetTokenizer) &&
                           (options.reproducesTune(voice) ? isMoreThanTuned() : touchesVocabulary);
    if (areOthers)
        plan.questions.push_back({Question::Kind::Tokenizer,
                                  msg("The tokenizers differ, so a row of the voice may stand for another token in the "
                                      "model. Cast anyway?")});

    // The model's tokenizer is only read when the voice has one.
    const Model& unread = voice.tokenizer.empty() ? *voice.model : *inputs.target;
    if (touchesVocabulary && inputs.targetTokenizer.empty() && unread.findCompanion("tokenizer.json"))
        plan.notices << msg(
            "The tokenizers are not compared, as the tokenizer.json of %1 has no vocabulary that can be read.",
            unread.label());
}

bool planTokenizer(const CastInputs& inputs, const CastOptions& options, uint64_t rows, CastPlan& plan) {
    const TokenizerChange& change = *inputs.tokenizerChange.get();
    const QString voice = inputs.voice.model->label();
    if (options.reproducesTune(inputs.voice) && !inputs.voice.model->adapter)
        plan.notices << msg("The settings of %1, such as its context length and sampling, stay behind.", voice);
    if (!change.tuned.tokens && rows > embeddingRows(*inputs.target, tyingOf(*inputs.target)).value_or(rows))
        plan.notices << msg("%1 has no tokenizer.json, so the new rows get no tokens.", voice);
    if (change.files.empty() && !change.otherRoles.isEmpty() && !change.isAnother)
        plan.notices << msg("Left behind in %1: %2.", voice, change.otherRoles.join(", "));
    if (change.isEmpty())
        return false;
    const QString whyNot = change.whyNotCarried(*inputs.target, rows);
    const QString whyUnwanted = whyTokenizerIsNotWanted(inputs, options, plan);
    if (whyNot.isEmpty() && options.reproducesTune(inputs.voice))
        plan.tokenizerChange = change.describe();
    if (whyNot.isEmpty() && whyUnwanted.isEmpty()) {
        plan.notices << msg("%1 brings %2%3.", voice, change.describe(), hint(Hint::KeepTokenizer));
        return true;
    }
    plan.notices << msg("Left behind in %1, as %2: %3. %4", voice, whyUnwanted.isEmpty() ? whyNot : whyUnwanted,
                        change.describe(), change.fault)
                        .trimmed();
    return false;
}

} // namespace ws
