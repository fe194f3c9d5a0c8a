#pragma once

#include "core/base/bounded_regex.h"

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ws {

/// A module of a checkpoint, as a quantization config's patterns see it.
class Module {
public:
    /// Files do not record classes, so `className` is inferred, and empty where it cannot be.
    Module(std::string path, std::string_view className);

    /// For a loader that has the module under this path, and under no other.
    static Module onlyAt(std::string path, std::string_view className);

    void addPath(std::string path);

    /// For experts that were modules of their own and have been stacked since. A quantization config may still name
    /// them as they were, or by the module that holds them all.
    void addPathsOfUnstackedExperts();

    /// The stored path, then the one that transformers gives the module in memory if that is another, then those added.
    const std::vector<std::string>& paths() const { return m_paths; }
    std::string_view className() const { return m_className; }

private:
    std::vector<std::string> m_paths;
    std::string_view m_className;
};

/// Each method has its own idea of what a pattern is.
enum class PatternSyntax : uint8_t {
    CompressedTensors, ///< a whole path, a class, or `re:` and a regular expression that is anchored at the start
    Glob,              ///< a whole path, with `*` for anything, or a class
    GlobOrSegments,    ///< the same, but without a `*` it is whole segments anywhere in a path
    GlobOrText,        ///< the same, but without a `*` it is any piece of a path
    StartOrEnd,        ///< transformers: a regular expression for a path's first whole segments, or the path's end
    Segments           ///< whole segments anywhere in a path
};

class ModulePattern {
public:
    /// In the order in which compressed-tensors lets them choose a group.
    enum class Kind : uint8_t { Path, Wildcard, Regex, StartOrEnd, Segments, Text, Class };

    ModulePattern(std::string text, PatternSyntax syntax);

    const std::string& text() const { return m_text; }
    Kind kind() const { return m_kind; }

    /// What a path starts with if the pattern matches from there. It may be empty.
    std::string literalStart() const;

    /// Why it is no regular expression, or nothing.
    QString fault() const;

    /// Nothing if that cannot be told, and then undecided() says why.
    std::optional<bool> matches(const Module& module) const;
    UndecidedPattern undecided() const;

private:
    bool matchesAsText(const std::string& path) const;

    std::string m_text;
    Kind m_kind = Kind::Path;
    std::optional<BoundedRegex> m_regex;
    std::string m_needed; ///< a word that every match of the regex holds, which is quicker to look for
};

} // namespace ws
