#pragma once

#include "core/model/model.h"

namespace ws {

/// Whether what a user typed is the name, a glob that fits it, or a piece of it.
bool patternFits(const std::string& pattern, const std::string& name);

/// Finds tensors by what a user typed: an exact name, a glob, or a piece of exactly one name.
class TensorFinder {
public:
    /// The tensors outlive the finder.
    explicit TensorFinder(const std::vector<TensorPtr>& tensors);

    /// Positions, perhaps none. Throws with the candidates if a piece fits several names.
    std::vector<size_t> find(const std::string& pattern) const;

    /// The same, with every name that a piece fits.
    std::vector<size_t> candidates(const std::string& pattern) const;

    /// The positions that any pattern finds, in order. Each pattern that is ambiguous or finds nothing adds an error.
    std::vector<size_t> findAll(const std::vector<std::string>& patterns, const QString& modelLabel,
                                QStringList& errors) const;

private:
    const std::vector<TensorPtr>& m_tensors;
    NameIndex m_names;
};

} // namespace ws
