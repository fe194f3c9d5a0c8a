#include "core/quality/divergence.h"

#include "core/analysis/tiles.h"

#include <cmath>

namespace ws {
namespace {

constexpr size_t placesInStep = 32;
constexpr size_t mostShifts = 12;

struct Sums {
    std::vector<ScoredToken> tokens;
    std::vector<double> before; ///< by token
    std::vector<double> after;
    double hidden = 0; ///< the reference's probability of tokens that lie far under the model's floor
};

/// Keeps the likeliest in order. Of equals the first stays ahead, as in llama.cpp.
void offer(Expectation& expectation, uint32_t token, float probability) {
    auto& guesses = expectation.likeliest;
    if (probability <= guesses.back().probability)
        return;
    guesses.back() = {token, probability};
    std::ranges::stable_sort(guesses, std::greater(), &Guess::probability);
}

void score(const Prediction& model, const Prediction& reference, uint32_t actual, Sums& sums) {
    constexpr float farAbove = 3;
    const bool areBothClipped = model.isClipped() && reference.isClipped();
    ScoredToken scored;
    double divergence = 0;
    for (uint32_t token = 0; token < sums.before.size(); ++token) {
        const uint16_t ourCode = model.codeOf(token);
        const uint16_t theirCode = reference.codeOf(token);
        if (ourCode == 0 && theirCode == 0 && areBothClipped)
            continue;
        const float ourLog = model.logOf(ourCode);
        const float theirLog = reference.logOf(theirCode);
        const float ours = std::exp(ourLog);
        const float theirs = std::exp(theirLog);
        // The added terms sum to zero. With them no term is negative, and the rounding of the codes cancels.
        divergence += theirs * (theirLog - ourLog) + (ours - theirs);
        sums.hidden +=
            ourCode == 0 && (model.isClipped() || token >= model.codes.size()) && theirLog > ourLog + farAbove ? theirs
                                                                                                               : 0;
        sums.before[token] += theirs;
        sums.after[token] += ours;
        offer(scored.model, token, ours);
        offer(scored.reference, token, theirs);
    }
    scored.divergence = static_cast<float>(std::max(divergence, 0.0));
    scored.model.ofActual = std::exp(model.logOf(model.codeOf(actual)));
    scored.reference.ofActual = std::exp(reference.logOf(reference.codeOf(actual)));
    sums.tokens.push_back(scored);
}

/// `sign` is 1 for gains and -1 for losses.
std::vector<TokenShift> largestShifts(const Sums& sums, double sign) {
    const auto places = static_cast<double>(sums.tokens.size());
    std::vector<TokenShift> shifts;
    for (uint32_t token = 0; token < sums.before.size(); ++token) {
        if (sign * (sums.after[token] - sums.before[token]) > 0)
            shifts.push_back({token, sums.before[token] / places, sums.after[token] / places});
    }
    std::ranges::stable_sort(shifts, {},
                             [sign](const TokenShift& shift) { return sign * (shift.before - shift.after); });
    shifts.resize(std::min(shifts.size(), mostShifts));
    return shifts;
}

} // namespace

Divergence divergenceOf(const Predictions& model, const Predictions& reference, const Job& job) {
    const Reading reading = reference.reading();
    const std::vector<double> zeros(std::max(model.vocabulary(), reference.vocabulary()));
    Sums whole{.before = zeros, .after = zeros};
    const auto scoreStep = [&](size_t step) {
        Sums sums{.before = zeros, .after = zeros};
        Prediction ours;
        Prediction theirs;
        for (size_t index = step * placesInStep; index < std::min((step + 1) * placesInStep, reading.scored());
             ++index) {
            model.read(index, ours);
            reference.read(index, theirs);
            score(ours, theirs, reference.tokens()[reading.positionOf(index)], sums);
        }
        return sums;
    };
    reduceInOrder((reading.scored() + placesInStep - 1) / placesInStep, job, scoreStep, [&](const Sums& sums) {
        whole.tokens.insert(whole.tokens.end(), sums.tokens.begin(), sums.tokens.end());
        std::ranges::transform(whole.before, sums.before, whole.before.begin(), std::plus());
        std::ranges::transform(whole.after, sums.after, whole.after.begin(), std::plus());
        whole.hidden += sums.hidden;
    });

    Divergence result{.gained = largestShifts(whole, 1), .lost = largestShifts(whole, -1)};
    const auto places = static_cast<double>(whole.tokens.size());
    double sameTops = 0;
    for (const ScoredToken& token : whole.tokens) {
        result.mean += token.divergence / places;
        sameTops += token.model.likeliest.front().token == token.reference.likeliest.front().token ? 1 : 0;
    }
    double squares = 0;
    for (const ScoredToken& token : whole.tokens)
        squares += std::pow(token.divergence - result.mean, 2);
    result.sameTop = sameTops / places;
    result.standardError = std::sqrt(squares / places / (places - 1));
    // Each such token hides a nat or two.
    result.isLowerBound = 2 * whole.hidden / places > 0.01 * result.mean;
    result.tokens = std::move(whole.tokens);
    return result;
}

} // namespace ws
