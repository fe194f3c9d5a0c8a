#pragma once

#include "core/analysis/comparison.h"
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
        Unread, ///< paired, but its values were not read, or not yet
        NotCompared,
        Unreadable
    };

    Kind kind = Kind::Exempt;
    ErrorStats error; ///< of one that differs
    QString note;
    bool sharesValues = false; ///< its shape differs, but a part lines up, as after tokens were added
};

struct ReferenceCheck {
    /// A tensor that only the reference has.
    struct Lost {
        std::string name;
        Family family = Family::Other;
        bool isCertain = true; ///< if not, the checkpoint may have it under a name that we cannot tell
    };

    CheckpointPtr reference;
    std::shared_ptr<const Pairing> pairing; ///< of the two checkpoints' models
    std::vector<Standing> standings;        ///< one for each of the checkpoint's tensors
    std::vector<Lost> lost;
    QStringList notices;
    bool isUnderWay = false; ///< what is unread is still to be read, and so is no finding

    uint64_t unreadCount() const;
};

/// Reads nothing. `results` has one for each pair, which has no figures where the pair was not read.
ReferenceCheck checkFromResults(const Checkpoint& checkpoint, const CheckpointPtr& reference,
                                const std::shared_ptr<const Pairing>& pairing, std::span<const PairResult> results);

/// Pairs the two and measures the pairs: all of them, or those that pass `isRead`.
ReferenceCheck checkAgainst(const Checkpoint& checkpoint, const CheckpointPtr& reference, const Job& job,
                            const std::function<bool(const TensorPair&)>& isRead = {});

void reportStandings(const Checkpoint& checkpoint, const ReferenceCheck& check, Findings& findings);

} // namespace ws
