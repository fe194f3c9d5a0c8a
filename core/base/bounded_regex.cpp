#include "core/base/bounded_regex.h"

#include "core/base/job.h"

namespace ws {

// PCRE takes settings only at the very start, so the empty comment keeps a pattern from raising the limit.
BoundedRegex::BoundedRegex(QString pattern, QRegularExpression::PatternOptions options)
    : m_pattern(std::move(pattern)),
      m_regex("(*LIMIT_MATCH=" + QString::number(mostSteps) + ")(?#)" + m_pattern, options) {}

std::optional<bool> BoundedRegex::tryOn(const QString& text, Anchor anchor) const {
    throwIfJobStopped();
    if (*m_hasRunOut || !m_regex.isValid())
        return std::nullopt;
    const auto options =
        anchor == Anchor::AtStart ? QRegularExpression::AnchorAtOffsetMatchOption : QRegularExpression::NoMatchOption;
    const QRegularExpressionMatch match = m_regex.match(text, 0, QRegularExpression::NormalMatch, options);
    if (match.isValid())
        return match.hasMatch();
    *m_hasRunOut = true;
    return std::nullopt;
}

bool BoundedRegex::isFoundIn(const QString& text) const {
    if (const std::optional<bool> found = tryOn(text, Anchor::Anywhere))
        return *found;
    throw undecided(m_pattern);
}

QString BoundedRegex::replacedIn(QString text, const QString& replacement) const {
    if (!isFoundIn(text))
        return text;
    // QString::replace() would stop without a word at a later match that runs out of steps.
    QRegularExpressionMatchIterator matches = m_regex.globalMatch(text);
    // After an empty match at the end there is nowhere left to look, which Qt also reports as invalid.
    bool hasReachedEnd = false;
    while (matches.hasNext()) {
        throwIfJobStopped();
        hasReachedEnd = matches.next().capturedStart() == text.size();
    }
    if (!matches.isValid() && !hasReachedEnd)
        throw undecided(m_pattern);
    return text.replace(m_regex, replacement);
}

UndecidedPattern BoundedRegex::undecided(const QString& spelled) const {
    if (!m_regex.isValid())
        return UndecidedPattern(msg("The pattern “%1” is no regular expression: %2.", spelled, fault()));
    return UndecidedPattern(msg("The pattern “%1” needs more than the limit of %2 steps for one name. A repeat inside "
                                "a repeat, as in (.*)*, is the usual cause.",
                                spelled, mostSteps));
}

} // namespace ws
