#include "core/audit/findings.h"

namespace ws {

const char* severityName(Finding::Severity severity) {
    constexpr std::array names{"info", "warning", "error"};
    return names[static_cast<size_t>(severity)];
}

Finding& Findings::say(Finding::Severity severity, const char* rule, const QString& message,
                       std::optional<Family> family) {
    const auto [entry, isNew] = m_byMessage.try_emplace({message, family}, m_findings.size());
    if (isNew)
        m_findings.push_back({severity, rule, message, family});
    return m_findings[entry->second];
}

bool Findings::has(std::string_view rule, std::optional<Family> family) const {
    return std::ranges::any_of(m_findings, [&](const Finding& finding) {
        return finding.isOf(rule) && (!family || finding.family == family);
    });
}

bool Findings::names(std::string_view rule, size_t position) const {
    return std::ranges::any_of(m_findings, [&](const Finding& finding) {
        return finding.isOf(rule) && std::ranges::count(finding.tensors, position) > 0;
    });
}

std::vector<Finding> Findings::take() {
    std::ranges::stable_sort(m_findings, std::greater(), &Finding::severity);
    m_byMessage.clear();
    return std::exchange(m_findings, {});
}

QString formatRanges(const std::vector<int>& numbers) {
    QStringList ranges;
    for (size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
        while (last + 1 < numbers.size() && numbers[last + 1] == numbers[last] + 1)
            ++last;
        ranges << (first == last ? QString::number(numbers[first])
                                 : QString("%1–%2").arg(numbers[first]).arg(numbers[last]));
    }
    return formatList(ranges, 8);
}

} // namespace ws
