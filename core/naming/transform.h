#pragma once

#include "core/naming/matcher.h"

namespace ws {

/// A tensor's values, laid out as its counterpart's are.
struct Transformed {
    TensorData data;
    Stripes where;     ///< the elements of the counterpart that `data` stands for
    QStringList steps; ///< what was done, in a few words each
    QStringList notices;
    QString doubt;               ///< a rule that could matter and is not known; nothing was done about it
    bool sharesSomeRows = false; ///< the vocabularies differ in size
    bool skipsFirstRows = false; ///< of the counterpart, which a converter leaves out
    bool isApproximate = false;  ///< through a function that no two libraries round alike
    bool isMirrored = false;     ///< transposed because only that fits, and by no rule
};

/// Undoes or applies what the converters of llama.cpp and MLX do between the two sides. A delta is permuted and
/// transposed but never shifted. Throws a clause that says why when the two cannot be reconciled.
Transformed transform(const TensorData& source, const Identity& from, const Link& link, const Identity& to,
                      const ModelFacts& facts, bool isDelta);

} // namespace ws
