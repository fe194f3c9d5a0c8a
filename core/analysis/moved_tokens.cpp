#include "core/analysis/moved_tokens.h"

#include "core/analysis/error_stats.h"
#include "core/base/checked.h"
#include "core/base/scratch.h"
#include "core/tokenizer/vocabulary.h"

namespace ws {
namespace {

void keepFurthest(std::vector<MovedToken>& tokens, size_t most) {
    std::ranges::stable_sort(tokens, std::greater(), &MovedToken::distance);
    tokens.resize(std::min(most, tokens.size()));
}

std::vector<MovedToken> movedRows(const TensorPair::Sides& sides, uint64_t first, uint64_t count, size_t most) {
    const uint64_t length = rowLength(sides.values.shape);
    constexpr uint64_t longestRead = 1 << 16;
    std::vector<ErrorStats> errors(count);
    for (uint64_t done = 0; done < count * length; done += longestRead) {
        const Scratch<float> values(std::min(longestRead, count * length - done));
        const Scratch<float> reference(values.span().size());
        sides.values.readValues(first * length + done, values.span());
        sides.reference.readValues(first * length + done, reference.span());
        for (uint64_t at = 0; at < values.span().size();) {
            const uint64_t run = std::min(length - (done + at) % length, values.span().size() - at);
            errors[(done + at) / length].add(
                errorOf(values.span().subspan(at, run), reference.span().subspan(at, run), Detail::Figures));
            at += run;
        }
    }
    std::vector<MovedToken> moved;
    constexpr double infinity = std::numeric_limits<double>::infinity();
    for (uint64_t row = 0; row < count; ++row) {
        const ErrorStats& error = errors[row];
        if (error.unequalNonFinite > 0)
            moved.push_back({.id = first + row, .distance = infinity, .relative = infinity});
        else if (error.unequal > 0)
            moved.push_back(
                {.id = first + row, .distance = std::sqrt(error.squares), .relative = error.relativeRmse()});
    }
    keepFurthest(moved, most);
    return moved;
}

} // namespace

QString MovedToken::label() const {
    return token.empty() ? msg("(no text)") : msg("“%1”", text);
}

std::vector<MovedToken> movedTokens(const Pairing& pairing, const TensorPair& pair, size_t most, const Job& job) {
    std::vector<MovedToken> moved;
    if (!pair.sides || pair.sides->values.elements() == 0)
        return moved;
    const TensorPair::Sides& sides = *pair.sides;
    const uint64_t rows = sides.values.shape.front();
    const uint64_t step = std::clamp<uint64_t>((1 << 18) / rowLength(sides.values.shape), 1, 1024);
    reduceInOrder(
        divideRoundingUp(rows, step), job,
        [&](size_t index) { return movedRows(sides, index * step, std::min(step, rows - index * step), most); },
        [&](const std::vector<MovedToken>& part) {
            std::ranges::copy(part, std::back_inserter(moved));
            keepFurthest(moved, most);
        });

    ValuePtr vocabulary = moved.empty() ? nullptr : vocabularyOf(*pairing.model);
    if (!vocabulary && !moved.empty())
        vocabulary = vocabularyOf(*pairing.reference);
    if (!vocabulary || vocabulary->itemType != ValueType::String)
        return moved;
    const bool spellsBytes = isByteLevel(*vocabulary);
    for (MovedToken& row : moved) {
        row.token = row.id < vocabulary->size() ? vocabulary->string(row.id) : "";
        row.text = tokenText(row.token, spellsBytes);
    }
    return moved;
}

} // namespace ws
