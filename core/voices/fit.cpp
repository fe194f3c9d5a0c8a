#include "core/voices/fit.h"

#include "core/edit/cast/cast_defaults.h"
#include "core/model/adapter.h"

namespace ws {
namespace {

using enum VoiceFit::Verdict;

QString doubtOf(Question::Kind kind) {
    using enum Question::Kind;
    static const std::map<Question::Kind, const char*> doubts{
        {Architecture, "May not fit: other architecture"},    {Tokenizer, "May not fit: other tokenizer"},
        {Vocabulary, "May not fit: other vocabulary size"},   {Unloadable, "May not fit: the result may not load"},
        {OtherBase, "May not fit: trained on another model"}, {AlreadyFused, "Already fused into this model"}};
    return msg(doubts.contains(kind) ? doubts.at(kind) : "May not fit: unknown layout");
}

VoiceFit fitOf(const CastPlan& plan) {
    if (!plan.errors.isEmpty()) {
        // The rows with faults come first.
        const QString fault = plan.rows.empty() ? QString() : plan.rows.front().error;
        return {DoesNotFit, msg("Does not fit: %1", fault.isEmpty() ? plan.errors.front() : fault), plan.errors};
    }
    if (plan.questions.empty())
        return {Fits, msg("Fits this model")};
    VoiceFit fit{Asks, doubtOf(plan.questions.front().kind)};
    for (const Question& question : plan.questions)
        fit.reasons << question.text;
    return fit;
}

} // namespace

const char* VoiceFit::verdictName() const {
    constexpr std::array names{"fits", "asks", "does_not_fit"};
    return names[static_cast<size_t>(verdict)];
}

std::vector<VoiceFit> fitsOf(const std::vector<LibraryVoice>& voices, const ModelPtr& model) {
    CastInputs bare{.target = storedForm(model), .targetFacts = factsOf(*model)};
    const auto hasTokenizer = [](const LibraryVoice& each) { return each.voice && !each.voice->tokenizer.empty(); };
    if (std::ranges::any_of(voices, hasTokenizer))
        bare.targetTokenizer = tokenizerFingerprint(*model);
    std::vector<VoiceFit> fits;
    for (const LibraryVoice& each : voices) {
        if (!each.voice) {
            fits.push_back({DoesNotFit, each.fault, {each.fault}});
            continue;
        }
        const CastInputs inputs = bare.withVoice(*each.voice);
        CastOptions options = optionsForDrop(inputs, {}, {});
        options.measuresSurvival = false;
        fits.push_back(fitOf(planCast(inputs, options)));
    }
    return fits;
}

} // namespace ws
