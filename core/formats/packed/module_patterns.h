#pragma once

#include <QRegularExpression>

#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace ws {

/// A module of a checkpoint, as a quantization config's patterns see it.
class Module {
public:
    /// Files do not record classes, so `className` is inferred, and empty where it cannot be.
    Module(std::string path, std::string_view className);

    /// The stored path, and then the one that transformers gives the module in memory if that is another.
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
    StartOrEnd,        ///< a regular expression that is anchored at the start, or the end of a path
    Segments           ///< whole segments anywhere in a path
};

class ModulePattern {
public:
    /// In the order in which compressed-tensors lets them choose a group.
    enum class Kind : uint8_t { Path, Wildcard, Regex, StartOrEnd, Segments, Class };

    ModulePattern(std::string text, PatternSyntax syntax);

    const std::string& text() const { return m_text; }
    Kind kind() const { return m_kind; }

    /// Why it is no regular expression, or nothing.
    QString fault() const;
    bool matches(const Module& module) const;

private:
    bool matchesPath(const std::string& path) const;

    std::string m_text;
    Kind m_kind = Kind::Path;
    std::optional<QRegularExpression> m_regex;
    std::string m_needed; ///< a word that every match of the regex holds, which is quicker to look for
};

/// Patterns that can be tried on many modules. An ignore list may hold thousands of whole paths.
class PatternList {
public:
    void add(std::string text, PatternSyntax syntax);

    const std::vector<ModulePattern>& patterns() const { return m_patterns; }

    /// A whole path wins over any other pattern, and a class loses. Null if none matches.
    const ModulePattern* find(const Module& module) const;

private:
    std::vector<ModulePattern> m_patterns;
    std::unordered_map<std::string, size_t> m_byPath;
    std::vector<size_t> m_others;
};

} // namespace ws
