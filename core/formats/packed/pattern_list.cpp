#include "core/formats/packed/pattern_list.h"

#include "core/base/job.h"

#include <algorithm>

namespace ws {

void PatternList::Index::add(std::string_view text, size_t position) {
    byText[std::string(text)].push_back(position);
    lengths.insert(text.size());
}

void PatternList::Index::collect(std::string_view text, std::vector<const Positions*>& found) const {
    if (const auto entry = byText.find(text); entry != byText.end())
        found.push_back(&entry->second);
}

void PatternList::Index::collectStartsOf(std::string_view path, std::vector<const Positions*>& found) const {
    for (auto length = lengths.begin(); length != lengths.end() && *length <= path.size(); ++length)
        collect(path.substr(0, *length), found);
}

void PatternList::Index::collectEndsOf(std::string_view path, std::vector<const Positions*>& found) const {
    for (auto length = lengths.begin(); length != lengths.end() && *length <= path.size(); ++length)
        collect(path.substr(path.size() - *length), found);
}

void PatternList::add(ModulePattern pattern) {
    using enum ModulePattern::Kind;
    // This bounds the number of lengths, each of which costs a lookup.
    constexpr size_t longestKey = 200;
    const size_t position = m_patterns.size();
    const std::string_view text = pattern.text();
    const bool isInner = (pattern.kind() == Segments || pattern.kind() == Text) && !text.empty();
    if (pattern.kind() == Path || pattern.kind() == Class)
        (pattern.kind() == Path ? m_paths : m_classes).add(text, position);
    else
        (isInner ? m_inner : m_starts).add(pattern.literalStart().substr(0, longestKey), position);
    if (isInner)
        m_innerLetters.set(static_cast<uint8_t>(text.front()));
    if (pattern.kind() == StartOrEnd)
        m_ends.add(text.substr(text.size() - std::min(text.size(), longestKey)), position);
    m_patterns.push_back(std::move(pattern));
}

std::vector<size_t> PatternList::candidatesFor(const Module& module) const {
    throwIfJobStopped();
    std::vector<const Positions*> found;
    m_classes.collect(module.className(), found);
    for (const std::string_view path : module.paths()) {
        m_paths.collect(path, found);
        m_starts.collectStartsOf(path, found);
        m_ends.collectEndsOf(path, found);
        for (size_t start = 0; start < path.size() && !m_inner.lengths.empty(); ++start) {
            if (m_innerLetters[static_cast<uint8_t>(path[start])])
                m_inner.collectStartsOf(path.substr(start), found);
        }
    }
    const std::set<const Positions*> distinct(found.begin(), found.end());
    Positions candidates;
    for (const Positions* positions : distinct) {
        if (candidates.size() + positions->size() > mostCandidates)
            throw UndecidedPattern(msg("More than the limit of %1 patterns could match one module.", mostCandidates));
        candidates.insert(candidates.end(), positions->begin(), positions->end());
    }
    std::ranges::sort(candidates);
    return candidates;
}

const ModulePattern* PatternList::find(const Module& module) const {
    const ModulePattern* undecided = nullptr;
    for (const size_t position : candidatesFor(module)) {
        const std::optional<bool> matches = m_patterns[position].matches(module);
        if (!matches)
            undecided = &m_patterns[position];
        else if (*matches)
            return &m_patterns[position];
    }
    if (undecided)
        throw undecided->undecided();
    return nullptr;
}

std::vector<const ModulePattern*> PatternList::unmatchedAmong(const std::vector<const Module*>& modules) const {
    std::vector<const ModulePattern*> unmatched;
    unmatched.reserve(m_patterns.size());
    for (const ModulePattern& pattern : m_patterns)
        unmatched.push_back(&pattern);
    size_t left = unmatched.size();
    for (auto module = modules.begin(); module != modules.end() && left > 0; ++module) {
        for (const size_t position : candidatesFor(**module)) {
            if (unmatched[position] && m_patterns[position].matches(**module).value_or(true)) {
                unmatched[position] = nullptr;
                --left;
            }
        }
    }
    std::erase(unmatched, nullptr);
    return unmatched;
}

} // namespace ws
