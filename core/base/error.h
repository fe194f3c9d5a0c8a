#pragma once

#include "core/base/text.h"

#include <exception>
#include <expected>
#include <new>
#include <type_traits>

namespace ws {

/// A failure with a message for the user. Core throws it; the fronts turn it into a Result with attempt().
class Error : public std::exception {
public:
    enum class Kind : uint8_t { Failed, Cancelled, SourceChanged, ShapesDiffer, Incomplete, NotDownloaded };

    explicit Error(const QString& message, Kind kind = Kind::Failed) : m_message(message.toUtf8()), m_kind(kind) {}

    QString message() const { return QString::fromUtf8(m_message); }
    Kind kind() const { return m_kind; }
    const char* what() const noexcept override { return m_message.constData(); }

    /// Paths of which the user may have meant one.
    const QStringList& candidates() const { return m_candidates; }
    Error withCandidates(QStringList paths) && {
        m_candidates = std::move(paths);
        return std::move(*this);
    }

private:
    QByteArray m_message;
    Kind m_kind;
    QStringList m_candidates;
};

template <typename T>
using Result = std::expected<T, Error>;

/// Throws an Error worded by msg().
template <typename... Arguments>
[[noreturn]] void fail(const char* text, const Arguments&... arguments) {
    throw Error(msg(text, arguments...));
}

/// The same for a file that is cut short, or that only stands in for the real one.
template <typename... Arguments>
[[noreturn]] void failIncomplete(const char* text, const Arguments&... arguments) {
    throw Error(msg(text, arguments...), Error::Kind::Incomplete);
}

/// Throws one Error with a line for each of `errors`, if there are any.
inline void throwIfAny(const QStringList& errors) {
    if (!errors.isEmpty())
        throw Error(errors.join('\n'));
}

/// Runs `work` and delivers its value or its failure.
template <typename Work>
auto attempt(const Work& work) -> Result<std::invoke_result_t<Work>> {
    try {
        if constexpr (std::is_void_v<std::invoke_result_t<Work>>) {
            work();
            return {};
        } else {
            return work();
        }
    } catch (const Error& error) {
        return std::unexpected(error);
    } catch (const std::bad_alloc&) {
        return std::unexpected(Error(msg("There is not enough memory.")));
    } catch (const std::exception& error) {
        return std::unexpected(Error(msg("Internal error: %1", error.what())));
    }
}

} // namespace ws
