#pragma once

#include "core/edit/edit.h"

/// Renaming tensors. What belongs to a tensor by its name follows it: an NVFP4 scale, packed parts, an original shape.
namespace ws {

struct Renaming {
    std::string from;
    std::string to;
    QString fault; ///< a clause, from checkRenamings()
};

struct NamePattern {
    QString find;
    QString replacement; ///< may hold \1, \2, ... for a regular expression's groups
    bool isRegex = false;
};

/// The names that the pattern changes, among `names` or else all. Throws if it is no regular expression.
std::vector<Renaming> renamingsBy(const Model& model, const NamePattern& pattern,
                                  const std::vector<std::string>& names = {});

/// Fills in the faults. All happen at once, so two tensors can exchange their names.
void checkRenamings(const Model& folded, std::vector<Renaming>& renamings);

/// Throws with every fault.
void renameTensors(Draft& draft, std::vector<Renaming> renamings);

/// Why a tensor of this model cannot have the name, as a clause, or nothing. Whether it is taken is not checked.
QString whyBadName(const Model& model, std::string_view name);

} // namespace ws
