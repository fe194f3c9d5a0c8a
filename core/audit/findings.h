#pragma once

#include "core/naming/identity.h"

#include <map>

namespace ws {

/// The value that a setting must have to agree with the tensors.
struct Mend {
    std::string key;          ///< in a GGUF, or a path in config.json
    std::string value;        ///< as JSON
    bool mayHideLoss = false; ///< the setting may be right, and the tensors lost
};

/// The name under which a loader looks for a tensor.
struct Move {
    std::string from;
    std::string to;
};

struct Finding {
    enum class Severity : uint8_t { Info, Warning, Fault };

    Severity severity = Severity::Info;
    const char* rule = ""; ///< for scripts; docs/audit.md lists them
    QString message;
    std::optional<Family> family;    ///< if it is about one
    std::vector<size_t> tensors;     ///< positions in the checkpoint's model
    std::vector<std::string> absent; ///< names of tensors that it lacks
    std::vector<int> layers;         ///< those of its family that are missing or incomplete, if it is about such
    std::vector<Mend> mends;
    std::vector<Move> moves;
    Problem::Cause cause = Problem::Cause::Other; ///< of one about the files

    bool isOf(std::string_view ruleName) const { return rule == ruleName; }
    size_t tensorCount() const { return tensors.size() + absent.size(); }
};

/// "warning", as JSON has it.
const char* severityName(Finding::Severity severity);

/// Collects findings. The same words about many tensors make one finding.
class Findings {
public:
    /// The finding with these words, to which the caller adds tensors. It lasts until the next call.
    Finding& say(Finding::Severity severity, const char* rule, const QString& message,
                 std::optional<Family> family = {});

    bool has(std::string_view rule, std::optional<Family> family = {}) const;

    /// Whether a finding of the rule is about the tensor.
    bool names(std::string_view rule, size_t position) const;

    /// The gravest first.
    std::vector<Finding> take();

private:
    std::vector<Finding> m_findings;
    std::map<std::pair<QString, std::optional<Family>>, size_t> m_byMessage;
};

/// "0–3, 7 and 9", from numbers in order.
QString formatRanges(const std::vector<int>& numbers);

} // namespace ws
