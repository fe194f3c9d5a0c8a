#pragma once

#include "core/quality/quality.h"

/// A measurement in words, so that the window, the command line and a model card agree.
namespace ws {

/// Three significant digits, without an exponent.
QString formatDivergence(double divergence);

/// "0.0312 ± 0.0011", or "at least 4.12".
QString describeDivergence(const Divergence& divergence);

/// "Close to the reference", where `other` is "the reference".
QString describeCloseness(double divergence, const QString& other);
QString qualityHeadline(const Quality& quality);

/// What the figures mean, in two sentences.
QString explainQuality(const Quality& quality);

/// "4,080 tokens of wiki.txt"
QString describeReading(const Quality& quality);

/// A token in quotes, so that its spaces show.
QString quotedToken(const Quality& quality, uint32_t token);

/// "0.12% → 0.48%"
QString describeShift(const TokenShift& shift);

/// How one result stands among those that are no larger, or nothing if there are none. Results that are closer than
/// twice the error of their difference count as equal.
QString describeStanding(const Quality& quality, const std::vector<QualityPtr>& others, bool hasEveryPreset);

/// A section for a model card. The results are of one reference and one text.
std::string qualityMarkdown(std::vector<QualityPtr> results);

} // namespace ws
