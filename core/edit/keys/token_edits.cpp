#include "core/edit/keys/token_edits.h"

#include "core/edit/keys/key_edits.h"
#include "core/edit/keys/known_keys.h"

namespace ws {
namespace {

/// Whether a rule of BPE, "left right", makes the token or takes it.
bool isInMerges(const Value& merges, std::string_view token) {
    for (size_t index = 0; index < merges.size(); ++index) {
        const std::string_view rule = merges.string(index);
        const size_t gap = rule.find(' ', 1);
        if (gap == std::string_view::npos)
            continue;
        const std::string_view left = rule.substr(0, gap);
        const std::string_view right = rule.substr(gap + 1);
        if (left == token || right == token ||
            (token.size() + 1 == rule.size() && token.starts_with(left) && token.ends_with(right)))
            return true;
    }
    return false;
}

void noteUsesOf(Draft& draft, std::string_view oldText) {
    const Metadata& metadata = draft.model.metadata();
    if (const Value* merges = metadata.find(keys::merges); merges && isInMerges(*merges, oldText))
        draft.notices << msg("The merges still use \"%1\", so a prompt that holds it may be tokenized wrongly.",
                             oldText);
    else if (oldText.size() > 2 && metadata.string(keys::chatTemplate).contains(oldText))
        draft.notices << msg("The chat template still says \"%1\".", oldText);
}

} // namespace

void setToken(Draft& draft, size_t id, std::string_view text, std::optional<uint32_t> type) {
    const Value* tokens = draft.model.metadata().find(keys::tokens);
    const std::string oldText(tokens ? tokens->string(id) : "");
    const QStringList earlierSteps = draft.steps;
    setItem(draft, keys::tokens, id, text);
    if (type)
        setItem(draft, keys::tokenTypes, id, std::to_string(*type));
    if (text != oldText)
        noteUsesOf(draft, oldText);
    if (draft.steps != earlierSteps)
        draft.steps = earlierSteps + QStringList{msg("change token %1", std::to_string(id))};
}

} // namespace ws
