#include "core/analysis/differences.h"

#include "core/analysis/difference_topics.h"
#include "core/tokenizer/stored_templates.h"

#include <map>

namespace ws {
namespace {

size_t startOfCharacter(std::string_view text, size_t at) {
    for (int step = 0; step < 3 && at > 0 && isInsideCharacter(text, at); ++step)
        --at;
    return at;
}

std::string_view textOrEmpty(const std::optional<std::string>& side) {
    return side ? std::string_view(*side) : std::string_view();
}

void compareTemplates(const Model& model, const Model& reference, DifferenceList& list) {
    std::map<std::string, Difference> byName;
    for (const auto& [side, text] : {std::pair{&model, &Difference::ours}, {&reference, &Difference::theirs}}) {
        if (!canHoldChatTemplate(*side))
            fail("%1 is a file of tensors alone, and holds no chat template.", side->label());
        for (const ChatTemplate& each : chatTemplatesOf(*side)) {
            // Of several with one name, loaders use the first.
            if (!each.text.empty() && !(byName[each.place.templateName()].*text))
                byName[each.place.templateName()].*text = each.text;
        }
    }
    if (byName.empty())
        list.notes << msg("Neither has a chat template.");
    for (auto& [name, difference] : byName) {
        difference.name = displayText(name.empty() ? "default" : name);
        list.add(std::move(difference));
    }
}

} // namespace

size_t Difference::commonStart() const {
    const std::string_view text = textOrEmpty(ours);
    return startOfCharacter(text, std::ranges::mismatch(text, textOrEmpty(theirs)).in1 - text.begin());
}

size_t Difference::commonEnd() const {
    const std::string_view a = textOrEmpty(ours).substr(commonStart());
    const std::string_view b = textOrEmpty(theirs).substr(commonStart());
    size_t count = std::mismatch(a.rbegin(), a.rend(), b.rbegin(), b.rend()).first - a.rbegin();
    while (isInsideCharacter(a, a.size() - count))
        --count;
    return count;
}

QStringList Difference::excerpts(size_t length) const {
    const bool fits = std::max(textOrEmpty(ours).size(), textOrEmpty(theirs).size()) <= length;
    const size_t before = std::min(commonStart(), fits ? length : length / 4);
    const size_t begin = startOfCharacter(textOrEmpty(ours), commonStart() - before);
    const auto excerptOf = [&](const std::optional<std::string>& side) {
        if (!side)
            return msg("(none)");
        const size_t end = std::max(begin, startOfCharacter(*side, std::min(begin + length, side->size())));
        return QString((begin > 0 ? "…" : "") + displayText(std::string_view(*side).substr(begin, end - begin)) +
                       (end < side->size() ? "…" : ""));
    };
    return {excerptOf(ours), excerptOf(theirs)};
}

void DifferenceList::add(Difference difference) {
    if (difference.ours != difference.theirs && count++ < mostListed)
        listed.push_back(std::move(difference));
}

QString DifferenceList::summary() const {
    if (count > 0)
        return counted(count, "%1 difference", "%1 differences");
    return isCompared ? msg("no difference") : msg("not compared");
}

Differences listDifferences(const Model& model, const Model& reference, const Job& job) {
    const JobScope scope(job);
    const auto listed = [&](const char* name, const QString& title, const auto& compare) {
        DifferenceList list{.name = name, .title = title};
        const Result<void> outcome = attempt([&] { compare(model, reference, list); });
        job.throwIfStopped();
        if (!outcome)
            list = {.name = name, .title = title, .isCompared = false, .notes = {outcome.error().message()}};
        return list;
    };
    return {listed("settings", msg("Settings"), compareSettings), listed("tokens", msg("Tokens"), compareTokens),
            listed("chat_template", msg("Chat template"), compareTemplates)};
}

} // namespace ws
