#pragma once

#include "core/audit/audit.h"
#include "core/edit/edit.h"

/// What can be done about an audit's findings. docs/audit.md has the rules.
namespace ws {

struct Remedy {
    /// In the order in which they must be applied.
    enum class Kind : uint8_t { Files, Move, Restore, Settings, Untie, DropRecipe, Exempt };

    Kind kind = Kind::Files;
    std::optional<Family> family; ///< for Move, Restore and Exempt
    std::vector<Mend> mends;      ///< for Settings
    QString title;                ///< "Restore the vision tower"

    /// A clause, if the remedy is the right one and cannot be applied: "there is no reference".
    QString whyNot;

    /// It would make the settings fit what may be a loss, so it is applied only when chosen by itself.
    bool mayHideLoss = false;

    bool needsReference = false; ///< and there is none

    bool isSameAs(const Remedy& other) const { return kind == other.kind && title == other.title; }
};

/// The best remedy for a finding of the audit, if it has any.
std::optional<Remedy> remedyFor(const Audit& audit, const Finding& finding);

/// The remedy that puts the reference's tensors in the place of a family's.
Remedy restorationOf(const Audit& audit, Family family);

/// The different remedies of all findings that can be applied unasked, in order.
std::vector<Remedy> remediesOf(const Audit& audit);

/// The draft holds the very model that was audited, without its projector file. Throws if the remedy cannot be applied.
void applyRemedy(Draft& draft, const Audit& audit, const Remedy& remedy);

} // namespace ws
