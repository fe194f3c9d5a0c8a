#pragma once

#include "core/base/job.h"
#include "core/runner/predictions.h"

/// Comparing what two models predict for the same text.
namespace ws {

struct Guess {
    uint32_t token = 0;
    float probability = 0;
};

/// What one model expected at one place.
struct Expectation {
    std::array<Guess, 4> likeliest;
    float ofActual = 0; ///< the probability of the token that the text has
};

struct ScoredToken {
    float divergence = 0;
    Expectation model;
    Expectation reference;
};

/// A token's mean probability over the text.
struct TokenShift {
    uint32_t token = 0;
    double before = 0;
    double after = 0;
};

struct Divergence {
    double mean = 0; ///< Kullback-Leibler, of the model from the reference, in nats a token
    double standardError = 0;
    double sameTop = 0;        ///< the share of places at which both have the same likeliest token
    bool isLowerBound = false; ///< the model gives likely tokens less than llama.cpp's file can tell
    std::vector<ScoredToken> tokens;
    std::vector<TokenShift> gained; ///< the most first
    std::vector<TokenShift> lost;
};

/// Both have read the same tokens in the same chunks.
Divergence divergenceOf(const Predictions& model, const Predictions& reference, const Job& job);

} // namespace ws
