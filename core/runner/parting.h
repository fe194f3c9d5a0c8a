#pragma once

#include <QString>

#include <optional>

namespace ws {

struct TrialText {
    QString text;
    bool isWhole = false; ///< not still growing, and not cut short
};

/// The start of the word in which two texts first differ. Nothing if they agree as far as both are known.
std::optional<qsizetype> partingOf(const TrialText& first, const TrialText& second);

/// The end of the first word from `position` on.
qsizetype endOfWord(const QString& text, qsizetype position);

/// "The texts part after 12 words." Empty while there is nothing to say.
QString describeParting(const TrialText& first, const TrialText& second);

} // namespace ws
