#pragma once

#include "core/base/error.h"

#include <QRegularExpression>

#include <atomic>
#include <memory>
#include <optional>

namespace ws {

/// It could not be told whether a pattern matches. That is never the same as no match.
class UndecidedPattern : public Error {
public:
    using Error::Error;
};

/// A regular expression from a file or a user. It may take only so many steps on one text, and it hears Cancel.
class BoundedRegex {
public:
    enum class Anchor : uint8_t { Anywhere, AtStart };

    static constexpr uint64_t mostSteps = 100'000;

    explicit BoundedRegex(QString pattern, QRegularExpression::PatternOptions options = {});

    /// Why it is no regular expression, or nothing.
    QString fault() const { return m_regex.isValid() ? QString() : m_regex.errorString(); }
    int captureCount() const { return m_regex.captureCount(); }

    /// Nothing if it has a fault or runs out of steps. Once it has run out, it is not tried again.
    std::optional<bool> tryOn(const QString& text, Anchor anchor) const;

    /// These throw UndecidedPattern where tryOn() gives nothing.
    bool isFoundIn(const QString& text) const;
    QString replacedIn(QString text, const QString& replacement) const;

    /// The reason that tryOn() gave nothing, for a pattern that its author spelled so.
    UndecidedPattern undecided(const QString& spelled) const;

private:
    QString m_pattern;
    QRegularExpression m_regex;
    std::shared_ptr<std::atomic<bool>> m_hasRunOut = std::make_shared<std::atomic<bool>>(false);
};

} // namespace ws
