#include "core/quality/quality.h"

#include "core/analysis/inventory.h"
#include "core/analysis/pending.h"
#include "core/edit/file_sizes.h"
#include "core/runner/runnable.h"
#include "core/tokenizer/tokenizer.h"

#include <bit>

namespace ws {
namespace {

/// A contender as llama.cpp gets it.
struct Entrant {
    ModelPtr gguf;
    QString label;
    QStringList notices;
};

Entrant entrantOf(const Contender& contender) {
    const Edit form = runnableForm(contender.model);
    Entrant entrant{form.result, contender.label, contender.model->damageNotices()};
    // These say where llama.cpp computes something else than the folder's own loader.
    for (const Question& question : form.questions)
        entrant.notices << msg("%1 is measured as its conversion to GGUF, about which there is a doubt: %2",
                               contender.label, question.text);
    return entrant;
}

/// llama-perplexity's own chunks of 512, so that figures can be compared with its, unless few tokens are wanted.
Reading readingFor(uint64_t tokens, const std::vector<Entrant>& entrants) {
    Reading reading{static_cast<uint32_t>(std::clamp<uint64_t>(std::bit_floor(2 * tokens + 2), 32, 512))};
    for (const Entrant& entrant : entrants)
        reading.context = contextFor(*entrant.gguf, reading.context);
    reading.chunks = static_cast<uint32_t>(
        std::clamp<uint64_t>((tokens + reading.scoredPerChunk() / 2) / reading.scoredPerChunk(), 1, 1 << 20));
    return reading;
}

struct Scored {
    Predictions predictions;
    double perplexity = 0;
};

/// llama.cpp b9222 can exit before the end of its log is printed, the more often the smaller the model and the busier
/// the machine. So the perplexity comes from the file, unless a token was too unlikely to be recorded there.
Scored scoreText(LlamaRunner& runner, const Entrant& entrant, const SampleText& text, Reading reading) {
    constexpr int attempts = 6;
    PlacedModel placed = runner.place(*entrant.gguf);
    placed.label = entrant.label;
    for (int left = attempts; left > 0; --left) {
        const PredictionRun run = runner.predict(placed, text, reading);
        entrant.gguf->verifyUnchanged();
        const auto stored = attempt([&] { return run.predictions.storedPerplexity(); });
        if (!stored)
            fail("%1 cannot be measured. %2", entrant.label, stored.error().message());
        const double ratio = run.perplexity.value_or(stored->value) / stored->value;
        if (ratio < 0.99 || (ratio > 1.01 && !stored->isLowerBound))
            fail("llama-perplexity printed a perplexity for %1 that its saved predictions contradict.", entrant.label);
        if (!stored->isLowerBound && !run.wasSilent)
            return {run.predictions, stored->value};
        if (run.perplexity)
            return {run.predictions, *run.perplexity};
        runner.job().progress->total += LlamaRunner::workOfRun(reading.tokens());
    }
    fail("llama-perplexity printed no perplexity for %1 in %2 runs. Its log was lost, or is in a format that "
         "Weightsmith does not know.",
         entrant.label, attempts);
}

QStringList vocabularyNotices(const Tokenizer& ours, const Tokenizer& theirs) {
    QStringList notices;
    if (ours.size() != theirs.size())
        notices << msg("The model has %1 tokens and the reference %2. A token that one lacks counts as very unlikely "
                       "for it.",
                       ours.size(), theirs.size());
    uint64_t respelled = 0;
    for (size_t id = 0; id < std::min(ours.size(), theirs.size()); ++id)
        respelled += isSameItem(*ours.tokens, theirs.tokens.get(), id) ? 0 : 1;
    if (respelled > 0)
        notices << counted(respelled,
                           "%1 token is spelled otherwise in the reference. Tokens are compared by their ids.",
                           "%1 tokens are spelled otherwise in the reference. Tokens are compared by their ids.");
    return notices;
}

QStringList textNotices(const Model& model, const SampleText& text, Reading reading, Reading wanted) {
    QStringList notices;
    if (fileNameOf(displayText(model.metadata().string("quantize.imatrix.dataset"))) == text.name)
        notices << msg("The model was calibrated on a text named %1 too. If it is this one, the figures flatter it.",
                       text.name);
    if (reading.scored() < wanted.scored() * 9 / 10)
        notices << msg("The text has only enough for %1 scored tokens.", reading.scored());
    return notices;
}

void addSpellings(Quality& quality, const Tokenizer& ours, const Tokenizer& theirs) {
    const auto add = [&](uint32_t token) {
        if (!quality.spellings.contains(token))
            quality.spellings[token] = (token < ours.size() ? ours : theirs).meaningOf(token);
    };
    std::ranges::for_each(quality.text, add);
    for (const ScoredToken& scored : quality.divergence.tokens) {
        std::ranges::for_each(scored.model.likeliest, add, &Guess::token);
        std::ranges::for_each(scored.reference.likeliest, add, &Guess::token);
    }
    std::ranges::for_each(quality.divergence.gained, add, &TokenShift::token);
    std::ranges::for_each(quality.divergence.lost, add, &TokenShift::token);
}

} // namespace

Contender Contender::of(const ModelPtr& model) {
    return {model, labelWithChanges(*model)};
}

void measureQuality(const std::vector<Contender>& models, const Contender& reference, const QualityRequest& request,
                    const Job& job, const std::function<void(QualityPtr)>& deliver) {
    const JobScope scope(job);
    std::vector<Entrant> entrants{entrantOf(reference)};
    std::ranges::transform(models, std::back_inserter(entrants), entrantOf);
    const SampleText text = SampleText::forMeasuring(request.textPath);
    findLlamaTool(request.llama.path, LlamaTool::Perplexity);

    const Reading wanted = readingFor(request.tokens, entrants);
    // A token is at least a byte.
    const Reading most{wanted.context,
                       std::min(wanted.chunks, static_cast<uint32_t>(text.bytes.size() / wanted.context + 1))};
    uint64_t room = 0;
    for (const Entrant& entrant : entrants) {
        room = std::max(room,
                        roomForCopy(*entrant.gguf) + 2 * Predictions::bytesFor(most, vocabularySizeOf(*entrant.gguf)));
        job.progress->total += LlamaRunner::workOfPlacing(*entrant.gguf) + LlamaRunner::workOfRun(most.tokens());
    }
    LlamaRunner runner(request.llama, job);
    runner.folder().requireRoom(room);

    const Entrant& base = entrants.front();
    job.progress->stage = "Reading with the reference";
    const Scored theirs = scoreText(runner, base, text, most);
    const Reading reading = theirs.predictions.reading();
    const uint64_t theirBytes = fileSizesOf(*base.gguf).total;
    const Tokenizer theirTokens = Tokenizer::of(*base.gguf, {});
    job.progress->stage = models.size() == 1 ? "Reading with the model" : "Reading with each model";
    for (const Entrant& entrant : entrants | std::views::drop(1)) {
        const Scored ours = scoreText(runner, entrant, text, reading);
        if (ours.predictions.tokens() != theirs.predictions.tokens() || ours.predictions.reading() != reading)
            fail("%1 and %2 split the text into different tokens, so their predictions cannot be compared. They need "
                 "the same tokenizer.",
                 entrant.label, base.label);
        auto quality = std::make_shared<Quality>();
        quality->label = entrant.label;
        quality->referenceLabel = base.label;
        quality->bytes = fileSizesOf(*entrant.gguf).total;
        quality->referenceBytes = theirBytes;
        quality->bitsPerWeight = takeInventory(*entrant.gguf).total.bitsPerWeight();
        quality->textName = text.name;
        quality->request = request;
        quality->reading = reading;
        quality->divergence = divergenceOf(ours.predictions, theirs.predictions, runner.quietJob());
        quality->perplexity = ours.perplexity;
        quality->referencePerplexity = theirs.perplexity;
        quality->text = theirs.predictions.tokens();

        const Tokenizer ourTokens = Tokenizer::of(*entrant.gguf, {});
        addSpellings(*quality, ourTokens, theirTokens);
        quality->notices = entrant.notices + base.notices + vocabularyNotices(ourTokens, theirTokens) +
                           textNotices(*entrant.gguf, text, reading, wanted);
        if (quality->divergence.isLowerBound)
            quality->notices << msg("The model finds some likely tokens less likely than llama.cpp can record, so the "
                                    "true divergence is larger.");
        deliver(std::move(quality));
    }
}

} // namespace ws
