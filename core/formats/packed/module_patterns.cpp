#include "core/formats/packed/module_patterns.h"

#include "core/base/glob.h"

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

/// The letters, digits and escaped dots with which every match begins.
std::string literalStartOf(std::string_view regex) {
    constexpr std::string_view wordLetters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
    if (regex.contains('|'))
        return {};
    std::string start;
    size_t at = regex.starts_with('^') ? 1 : 0;
    for (; at < regex.size(); ++at) {
        if (regex.substr(at).starts_with("\\."))
            ++at;
        else if (!wordLetters.contains(regex[at]))
            break;
        start += regex[at];
    }
    // A quantifier may do without what precedes it, and so may one that follows a comment or an empty quotation.
    if (at < regex.size() && !start.empty() && std::string_view("*?{(\\").contains(regex[at]))
        start.pop_back();
    return start;
}

bool isSegmentEnd(std::string_view path, size_t at) {
    return at == path.size() || path[at] == '.';
}

bool hasSegments(std::string_view path, std::string_view segments) {
    for (size_t at = path.find(segments); at != std::string_view::npos; at = path.find(segments, at + 1)) {
        if ((at == 0 || path[at - 1] == '.') && isSegmentEnd(path, at + segments.size()))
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

Module Module::onlyAt(std::string path, std::string_view className) {
    Module module(std::move(path), className);
    module.m_paths.resize(1);
    return module;
}

void Module::addPath(std::string path) {
    if (std::ranges::count(m_paths, path) == 0)
        m_paths.push_back(std::move(path));
}

void Module::addPathsOfUnstackedExperts() {
    for (const std::string& path : std::vector(m_paths)) {
        const size_t dot = path.rfind('.');
        const std::string owner = path.substr(0, dot);
        if (dot == std::string::npos || !owner.ends_with("experts"))
            continue;
        m_paths.push_back(owner);
        if (path.ends_with(".gate_up_proj"))
            m_paths.insert(m_paths.end(), {owner + ".0.gate_proj", owner + ".0.up_proj"});
        else
            m_paths.push_back(owner + ".0" + path.substr(dot));
    }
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
            m_regex.emplace("(?:" + QString::fromStdString(m_text) + R"()(?:(?<=\.)|(?=\.|$)))");
        m_needed = neededWord(m_text);
    } else if (syntax == PatternSyntax::Segments) {
        m_kind = Kind::Segments;
    } else if (isClassName(m_text)) {
        m_kind = Kind::Class;
    } else if (syntax != PatternSyntax::CompressedTensors && !isPlain) {
        m_kind = Kind::Wildcard;
    } else if (syntax == PatternSyntax::GlobOrSegments || syntax == PatternSyntax::GlobOrText) {
        m_kind = syntax == PatternSyntax::GlobOrText ? Kind::Text : Kind::Segments;
    }
    if (!fault().isEmpty())
        m_needed.clear();
}

std::string ModulePattern::literalStart() const {
    if (!fault().isEmpty())
        return {};
    if (m_regex)
        return literalStartOf(std::string_view(m_text).substr(m_kind == Kind::Regex ? 3 : 0));
    return m_text.substr(0, m_kind == Kind::Wildcard ? m_text.find_first_of("*?[") : m_text.size());
}

QString ModulePattern::fault() const {
    return m_regex ? m_regex->fault() : QString();
}

bool ModulePattern::matchesAsText(const std::string& path) const {
    switch (m_kind) {
    case Kind::Path:
        return path == m_text;
    case Kind::Wildcard:
        return globFits(m_text, path);
    case Kind::StartOrEnd:
        return path.ends_with(m_text) ||
               (!m_regex && path.starts_with(m_text) && (m_text.ends_with('.') || isSegmentEnd(path, m_text.size())));
    case Kind::Segments:
        return hasSegments(path, m_text);
    case Kind::Text:
        return path.contains(m_text);
    default:
        return false;
    }
}

std::optional<bool> ModulePattern::matches(const Module& module) const {
    if (m_kind == Kind::Class)
        return module.className() == m_text;
    std::optional<bool> outcome = false;
    for (const std::string& path : module.paths()) {
        if (matchesAsText(path))
            return true;
        if (!m_regex || !path.contains(m_needed))
            continue;
        const std::optional<bool> found = m_regex->tryOn(QString::fromStdString(path), BoundedRegex::Anchor::AtStart);
        if (!found)
            outcome.reset();
        else if (*found)
            return true;
    }
    return outcome;
}

UndecidedPattern ModulePattern::undecided() const {
    return m_regex ? m_regex->undecided(displayText(m_text)) : UndecidedPattern(displayText(m_text));
}

} // namespace ws
