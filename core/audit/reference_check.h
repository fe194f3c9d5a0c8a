#pragma once

#include "core/analysis/error_stats.h"
#include "core/audit/checkpoint.h"
#include "core/audit/findings.h"

namespace ws {

/// How a tensor stands to its counterpart in the reference.
struct Standing {
    enum class Kind : uint8_t {
        Exempt, ///< a scale or a buffer, which is no weight
        Identical,
        Rounded, ///< the reference's values in a narrower float type
        Differs,
        ShapeDiffers,
        NotCompared,
        Unreadable
    };

    Kind kind = Kind::Exempt;
    ErrorStats error; ///< of one that differs
    QString note;
};

struct ReferenceCheck {
    /// A tensor that only the reference has.
    struct Lost {
        std::string name;
        Family family = Family::Other;
        bool isCertain = true; ///< if not, the checkpoint may have it under a name that we cannot tell
    };

    CheckpointPtr reference;
    std::vector<Standing> standings; ///< one for each of the checkpoint's tensors
    std::vector<Lost> lost;
    QStringList notices;
};

/// Reads both in full.
ReferenceCheck checkAgainst(const Checkpoint& checkpoint, const CheckpointPtr& reference, const Job& job);

void reportStandings(const Checkpoint& checkpoint, const ReferenceCheck& check, Findings& findings);

} // namespace ws
