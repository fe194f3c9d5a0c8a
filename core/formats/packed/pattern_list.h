#pragma once

#include "core/formats/packed/module_patterns.h"

#include <bitset>
#include <map>
#include <set>

namespace ws {

/// Patterns that can be tried on many modules. A list may name thousands of modules one by one, so each pattern is
/// filed under the plain text that a match must have, and a module meets only those that could match it.
class PatternList {
public:
    static constexpr uint64_t mostCandidates = 2'000;

    void add(ModulePattern pattern);
    void add(std::string text, PatternSyntax syntax) { add({std::move(text), syntax}); }

    const std::vector<ModulePattern>& patterns() const { return m_patterns; }

    /// The positions of the patterns that could match, in order. Throws UndecidedPattern if they are too many.
    std::vector<size_t> candidatesFor(const Module& module) const;

    /// A pattern that matches, or null if none does. Throws UndecidedPattern if that cannot be told.
    const ModulePattern* find(const Module& module) const;

    /// The patterns that are known to match none of the modules.
    std::vector<const ModulePattern*> unmatchedAmong(const std::vector<const Module*>& modules) const;

private:
    using Positions = std::vector<size_t>;

    struct Index {
        std::map<std::string, Positions, std::less<>> byText;
        std::set<size_t> lengths;

        void add(std::string_view text, size_t position);
        void collect(std::string_view text, std::vector<const Positions*>& found) const;
        void collectStartsOf(std::string_view path, std::vector<const Positions*>& found) const;
        void collectEndsOf(std::string_view path, std::vector<const Positions*>& found) const;
    };

    std::vector<ModulePattern> m_patterns;
    Index m_paths;
    Index m_classes;
    Index m_starts;
    Index m_ends;
    Index m_inner;                   ///< patterns that may start anywhere in a path
    std::bitset<256> m_innerLetters; ///< their first letters
};

} // namespace ws
