#include "core/base/grouped_messages.h"

#include "core/base/text.h"

#include <algorithm>

namespace ws {

void GroupedMessages::add(const QString& text, std::string_view subject) {
    constexpr size_t mostGroups = 200;
    constexpr qsizetype mostSubjects = 8;
    constexpr qsizetype enoughLetters = 230;
    const QString heading = m_groups.size() < mostGroups ? text : msg("There is more of the same kind to say about");
    auto group =
        std::ranges::find_if(m_groups, [&](const Group& each) { return each.text == text || each.text == heading; });
    if (group == m_groups.end())
        group = m_groups.insert(group, {.text = heading});
    if (group->subjects.size() < mostSubjects && group->letters < enoughLetters) {
        group->subjects << (subject.empty() ? msg("(no name)") : displayText(subject.substr(0, 300)));
        group->letters += group->subjects.back().size();
    }
    ++group->count;
}

QStringList GroupedMessages::messages() const {
    QStringList messages;
    for (const Group& group : m_groups) {
        const uint64_t unlisted = group.count - static_cast<uint64_t>(group.subjects.size());
        const QString list = group.subjects.join(", ");
        messages << (unlisted == 0 ? msg("%1: %2.", group.text, list)
                                   : msg("%1: %2 and %3 more.", group.text, list, unlisted));
    }
    return messages;
}

} // namespace ws
