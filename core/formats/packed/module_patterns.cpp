#include "core/formats/packed/module_patterns.h"

#include <fnmatch.h>

#include <algorithm>
#include <array>

namespace ws {
namespace {

struct Renaming {
    std::string_view stored;
    std::string_view loaded;
};

// Older multimodal checkpoints keep names that transformers changes as it loads them.
constexpr auto renamings = std::to_array<Renaming>({
    {"language_model.lm_head", "lm_head"},
    {"language_model.model.", "model.language_model."},
    {"model.layers.", "model.language_model.layers."},
    {"model.embed_tokens", "model.language_model.embed_tokens"},
    {"vision_tower.", "model.vision_tower."},
    {"vision_model.", "model.vision_model."},
    {"visual.", "model.visual."},
    {"audio_tower.", "model.audio_tower."},
    {"multi_modal_projector", "model.multi_modal_projector"},
});

bool isClassName(std::string_view text) {
    return !text.empty() && text.front() >= 'A' && text.front() <= 'Z' &&
           text.find_first_of(".*") == std::string_view::npos;
}

/// The longest run of plain letters before the first group or set. Empty if the regex has alternatives outside a group.
std::string neededWord(std::string_view regex) {
    const size_t firstGroup = regex.find_first_of("([{");
    if (regex.contains("\\x"))
        return {};
    if (regex.contains('|') && (std::ranges::count(regex, '(') != 1 || regex.find('|') < regex.find('(') ||
                                regex.rfind('|') > regex.find(')') || regex.contains("\\(") || regex.contains('[')))
        return {};
    std::string_view longest;
    for (size_t start = 0, end = 0; start < std::min(firstGroup, regex.size()); start = end + 1) {
        end = std::min(regex.find_first_not_of("abcdefghijklmnopqrstuvwxyz_", start), regex.size());
        // An escape makes something else of what follows, and a quantifier may do without what precedes it.
        const bool isPlain = (start == 0 || regex[start - 1] != '\\') &&
                             (end == regex.size() || !std::string_view("*?{").contains(regex[end]));
        if (isPlain && end - start > longest.size())
            longest = regex.substr(start, end - start);
    }
    return std::string(longest);
}

bool hasSegments(std::string_view path, std::string_view segments) {
    for (size_t at = path.find(segments); at != std::string_view::npos; at = path.find(segments, at + 1)) {
        const size_t end = at + segments.size();
        if ((at == 0 || path[at - 1] == '.') && (end == path.size() || path[end] == '.'))
            return true;
    }
    return false;
}

} // namespace

Module::Module(std::string path, std::string_view className) : m_paths{std::move(path)}, m_className(className) {
    const auto* renaming = std::ranges::find_if(
        renamings, [this](const Renaming& each) { return m_paths.front().starts_with(each.stored); });
    if (renaming != renamings.end())
        m_paths.push_back(std::string(renaming->loaded) + m_paths.front().substr(renaming->stored.size()));
}

ModulePattern::ModulePattern(std::string text, PatternSyntax syntax) : m_text(std::move(text)) {
    const bool isPlain = m_text.find_first_of("\\^$*+?()[]{}|") == std::string::npos;
    if (syntax == PatternSyntax::CompressedTensors && m_text.starts_with("re:")) {
        m_kind = Kind::Regex;
        m_regex.emplace(QString::fromStdString(m_text.substr(3)));
        m_needed = neededWord(std::string_view(m_text).substr(3));
    } else if (syntax == PatternSyntax::StartOrEnd || (syntax == PatternSyntax::Segments && !isPlain)) {
        m_kind = Kind::StartOrEnd;
        if (!isPlain)
            m_regex.emplace(QString::fromStdString(m_text));
        m_needed = neededWord(m_text);
    } else if (syntax == PatternSyntax::Segments) {
        m_kind = Kind::Segments;
    } else if (isClassName(m_text)) {
        m_kind = Kind::Class;
    } else if (syntax == PatternSyntax::Glob && !isPlain) {
        m_kind = Kind::Wildcard;
    }
}

QString ModulePattern::fault() const {
    return m_regex && !m_regex->isValid() ? m_regex->errorString() : QString();
}

bool ModulePattern::matchesPath(const std::string& path) const {
    if (m_regex && path.contains(m_needed) && m_regex->isValid() &&
        m_regex
            ->match(QString::fromStdString(path), 0, QRegularExpression::NormalMatch,
                    QRegularExpression::AnchorAtOffsetMatchOption |
                        QRegularExpression::DontCheckSubjectStringMatchOption)
            .hasMatch())
        return true;
    switch (m_kind) {
    case Kind::Path:
        return path == m_text;
    case Kind::Wildcard:
        return path.starts_with(std::string_view(m_text).substr(0, m_text.find_first_of("*?["))) &&
               fnmatch(m_text.c_str(), path.c_str(), 0) == 0;
    case Kind::StartOrEnd:
        return path.starts_with(m_text) || path.ends_with(m_text);
    case Kind::Segments:
        return hasSegments(path, m_text);
    default:
        return false;
    }
}

bool ModulePattern::matches(const Module& module) const {
    if (m_kind == Kind::Class)
        return module.className() == m_text;
    return std::ranges::any_of(module.paths(), [this](const std::string& path) { return matchesPath(path); });
}

void PatternList::add(std::string text, PatternSyntax syntax) {
    const ModulePattern& pattern = m_patterns.emplace_back(std::move(text), syntax);
    if (pattern.kind() == ModulePattern::Kind::Path)
        m_byPath.emplace(pattern.text(), m_patterns.size() - 1);
    else
        m_others.insert(pattern.kind() == ModulePattern::Kind::Class ? m_others.end() : m_others.begin(),
                        m_patterns.size() - 1);
}

const ModulePattern* PatternList::find(const Module& module) const {
    for (const std::string& path : module.paths()) {
        if (const auto found = m_byPath.find(path); found != m_byPath.end())
            return &m_patterns[found->second];
    }
    const auto found = std::ranges::find_if(m_others, [&](size_t index) { return m_patterns[index].matches(module); });
    return found == m_others.end() ? nullptr : &m_patterns[*found];
}

} // namespace ws
