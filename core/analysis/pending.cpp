#include "core/analysis/pending.h"

#include "core/base/text.h"

namespace ws {
namespace {

bool carriesChange(const TensorPtr& tensor) {
    return !tensor->change.isEmpty();
}

} // namespace

bool hasPendingChanges(const Model& model) {
    return model.pendingOperation != Model().pendingOperation || std::ranges::any_of(model.tensors, carriesChange);
}

QString labelWithChanges(const Model& model) {
    return hasPendingChanges(model) ? msg("%1 with pending changes", model.label()) : model.label();
}

QStringList repeatedChangeNotices(const Model& before, const Model& after) {
    std::unordered_map<uint64_t, const Tensor*> changedBefore;
    for (const TensorPtr& tensor : before.tensors | std::views::filter(carriesChange))
        changedBefore[tensor->id] = tensor.get();

    constexpr qsizetype mostChanges = 3;
    QStringList names;
    QStringList changes;
    for (const TensorPtr& tensor : after.tensors) {
        const auto found = changedBefore.find(tensor->id);
        if (found == changedBefore.end())
            continue;
        const Tensor& earlier = *found->second;
        if (tensor->change == earlier.change && tensor->data.source == earlier.data.source)
            continue;
        names << displayText(earlier.name);
        if (changes.size() <= mostChanges && !changes.contains(earlier.change))
            changes << earlier.change;
    }
    if (names.isEmpty())
        return {};
    if (changes.size() > mostChanges)
        changes.back() = "…";
    return {msg(names.size() == 1 ? "%1 already carries a pending change (%2). This one comes on top of it."
                                  : "%1 already carry a pending change (%2). This one comes on top of it.",
                formatList(names, 8), changes.join("; "))};
}

QStringList changedSourceNotices(const Model& source) {
    if (!hasPendingChanges(source))
        return {};
    return {msg("%1 is taken with its pending changes, not as it is on disk.", source.label())};
}

} // namespace ws
