#pragma once

#include "core/codec/type.h"

#include <QString>

#include <vector>

namespace ws {

/// The most that a whole output may take.
struct FitSize {
    uint64_t bytes = 0;
    double bitsPerWeight = 0; ///< in place of the bytes

    /// "90MB", "4.5GiB", "1500000000" or "4.2bpw". Throws for anything else.
    static FitSize parse(const QString& text);

    uint64_t bytesFor(uint64_t parameters) const;

    /// "90MB" or "4.2bpw", for a file's name.
    QString text() const;

    bool operator==(const FitSize&) const = default;
};

/// Those among which a fit chooses unless the user limits them, from many bits to few.
std::vector<Type> usualFitTypes();

/// Those that the user may name, which include the usual ones.
std::vector<Type> possibleFitTypes();

/// Throws with the types that there are.
Type parseFitType(std::string_view name);

} // namespace ws
