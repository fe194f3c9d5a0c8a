#include "core/quality/quality_text.h"

#include "core/analysis/figures.h"

#include <cmath>

namespace ws {
namespace {

struct Closeness {
    double below; ///< the divergence
    const char* text;
};

constexpr auto closenesses = std::to_array<Closeness>({
    {1e-7, "The same predictions as %1"},
    {0.005, "Practically the same as %1"},
    {0.03, "Very close to %1"},
    {0.1, "Close to %1"},
    {0.3, "Noticeably different from %1"},
    {1, "Far from %1"},
    {std::numeric_limits<double>::infinity(), "Very far from %1"},
});

int decimalsFor(double divergence) {
    return divergence > 0 ? static_cast<int>(std::clamp(2 - std::floor(std::log10(divergence)), 0.0, 7.0)) : 0;
}

/// Both saw the same tokens, so the error of their difference is far smaller than that of either.
double errorOfDifference(const Divergence& first, const Divergence& second) {
    const auto places = static_cast<double>(first.tokens.size());
    double squares = 0;
    for (size_t index = 0; index < first.tokens.size(); ++index)
        squares +=
            std::pow(first.tokens[index].divergence - second.tokens[index].divergence - (first.mean - second.mean), 2);
    return std::sqrt(squares / places / (places - 1));
}

} // namespace

QString formatDivergence(double divergence) {
    return QString::number(divergence, 'f', decimalsFor(divergence));
}

QString describeDivergence(const Divergence& divergence) {
    if (divergence.isLowerBound)
        return msg("at least %1", formatDivergence(divergence.mean));
    return msg("%1 ± %2", formatDivergence(divergence.mean),
               QString::number(divergence.standardError, 'f', decimalsFor(divergence.mean)));
}

QString describeCloseness(double divergence, const QString& other) {
    // The last one is for all the rest, infinity and NaN included.
    return msg(
        std::ranges::upper_bound(closenesses.begin(), closenesses.end() - 1, divergence, {}, &Closeness::below)->text,
        other);
}

QString qualityHeadline(const Quality& quality) {
    return describeCloseness(quality.divergence.mean, msg("the reference"));
}

QString explainQuality(const Quality& quality) {
    const double ratio = quality.perplexity / quality.referencePerplexity;
    const QString percent = QString::number(100 * std::abs(ratio - 1), 'f', 1);
    const QString surprise =
        percent == "0.0" ? msg("It predicts the text as well as the reference does.")
        : ratio >= 2     ? msg("Its perplexity is %1 times the reference’s, so it predicts the text far worse.",
                               QString::number(ratio, 'f', 1))
        : ratio > 1      ? msg("Its perplexity is %1% higher, so it predicts the text less well.", percent)
                         : msg("Its perplexity is %1% lower, so it predicts this text better.", percent);
    // Rounding must not turn "nearly always" into "always".
    const double same = quality.divergence.sameTop < 1 ? std::min(quality.divergence.sameTop, 0.999) : 1;
    return msg("It picks the same next token as the reference %1 of the time. %2", formatShare(same), surprise);
}

QString describeReading(const Quality& quality) {
    return msg("%1 tokens of %2", quality.reading.scored(),
               quality.request.textPath.isEmpty() ? msg("Weightsmith’s model-written text")
                                                  : displayText(quality.textName.toStdString()));
}

QString quotedToken(const Quality& quality, uint32_t token) {
    return "“" + displayText(quality.spellings.at(token)) + "”";
}

QString describeShift(const TokenShift& shift) {
    return msg("%1 → %2", formatShare(shift.before), formatShare(shift.after));
}

QString describeStanding(const Quality& quality, const std::vector<QualityPtr>& others, bool hasEveryPreset) {
    std::vector<QualityPtr> rivals;
    std::ranges::copy_if(others, std::back_inserter(rivals), [&](const QualityPtr& other) {
        // The same figure to the last digit is the same model, as before and after its export.
        return other->bytes <= quality.bytes && other->isOnTextOf(quality) &&
               other->divergence.mean != quality.divergence.mean;
    });
    if (rivals.empty())
        return {};
    const Quality& best =
        **std::ranges::min_element(rivals, {}, [](const QualityPtr& rival) { return rival->divergence.mean; });
    const double lead = best.divergence.mean - quality.divergence.mean;
    const QString rival =
        msg("%1 (%2, %3)", best.label, formatDecimalBytes(best.bytes), formatDivergence(best.divergence.mean));
    if (std::abs(lead) <= 2 * errorOfDifference(quality.divergence, best.divergence))
        return msg("It is no better and no worse than %1, as far as this text can tell.", rival);
    if (lead < 0)
        return msg("%1 is no larger, and closer to the reference.", rival);
    if (hasEveryPreset)
        return msg("It beats every preset of its size or less. The next best is %1.", rival);
    if (rivals.size() == 1)
        return msg("It beats %1, the only other result of its size or less.", rival);
    return msg("It beats all %1 other results of its size or less. The best of those is %2.", rivals.size(), rival);
}

std::string qualityMarkdown(std::vector<QualityPtr> results) {
    std::ranges::stable_sort(results, std::greater(), &Quality::bytes);
    const Quality& first = *results.front();
    QStringList lines{msg("## Quality"),
                      {},
                      msg("Measured against %1 (%2, perplexity %3) with llama.cpp, on %4, read in chunks of %5. A "
                          "lower divergence is closer to it.",
                          markdownText(first.referenceLabel), formatDecimalBytes(first.referenceBytes),
                          formatFigure(first.referencePerplexity), markdownText(describeReading(first)),
                          first.reading.context),
                      {},
                      msg("| Model | Size | Bits per weight | KL divergence | Same top token | Perplexity |"),
                      "|---|--:|--:|--:|--:|--:|"};
    QStringList notices;
    for (const QualityPtr& result : results) {
        const QStringList cells{markdownText(result->label),
                                formatDecimalBytes(result->bytes),
                                QString::number(result->bitsPerWeight, 'f', 2),
                                describeDivergence(result->divergence),
                                formatShare(result->divergence.sameTop),
                                formatFigure(result->perplexity)};
        lines << "| " + cells.join(" | ") + " |";
        for (const QString& notice : result->notices)
            notices << "- " + markdownText(msg("%1: %2", result->label, notice));
    }
    if (!notices.isEmpty())
        lines << QString() << notices;
    return (lines.join('\n') + '\n').toStdString();
}

} // namespace ws
