#include "core/edit/tensors/rename.h"

#include "core/base/bounded_regex.h"
#include "core/base/grouped_messages.h"
#include "core/base/limits.h"
#include "core/edit/cast/voice.h"
#include "core/formats/gguf/side_data.h"
#include "core/formats/safetensors/safetensors.h"

#include <QRegularExpression>

#include <unordered_set>

namespace ws {
namespace {

/// By old name.
using NewNames = std::unordered_map<std::string, std::string>;

std::string_view leafOf(std::string_view name) {
    return name.substr(name.rfind('.') + 1);
}

/// A part's name is the module's path and a word of its scheme.
std::string partName(const Tensor& weight, std::string_view part, std::string_view newName) {
    const size_t leaf = leafOf(weight.name).size();
    return std::string(newName.substr(0, newName.size() - leaf)) + std::string(part.substr(weight.name.size() - leaf));
}

NewNames withFollowers(const Model& model, const std::vector<Renaming>& renamings) {
    NewNames names;
    for (const Renaming& renaming : renamings) {
        if (renaming.fault.isEmpty() && renaming.from != renaming.to)
            names[renaming.from] = renaming.to;
    }

    for (const TensorPtr& tensor : model.tensors) {
        const auto found = names.find(tensor->name);
        if (found == names.end())
            continue;
        const std::string to = found->second;
        if (tensor->side.scale)
            names[tensor->side.scale->name] = gguf::scaleNameFor(to);
        if (tensor->side.inputScale)
            names[tensor->side.inputScale->name] = gguf::inputScaleNameFor(to);
        for (const TensorPtr& part : tensor->packing ? tensor->packing->parts : std::vector<TensorPtr>())
            names[part->name] = partName(*tensor, part->name, to);
    }
    return names;
}

/// The names in the files, and those of the packed weights that they make up.
std::unordered_set<std::string_view> namesOf(const Tensor& tensor) {
    std::unordered_set<std::string_view> names{tensor.name};
    for (const TensorPtr& part : tensor.parts())
        names.insert(part->name);
    return names;
}

QString faultOf(const Model& model, const Tensor& tensor, const std::string& to) {
    const std::string& component = model.shards[tensor.shard].component;
    if (!to.starts_with(componentPrefix(component)))
        return msg("it must keep its component, \"%1/\"", component);
    if (tensor.packing && leafOf(to) != leafOf(tensor.name))
        return msg("a packed weight is known by its ending, \".%1\"", leafOf(tensor.name));
    if (tensor.name == deltaMarkerName)
        return msg("it marks the file as a delta");
    return whyBadName(model, to);
}

TensorPtr renamed(const TensorPtr& tensor, const NewNames& names) {
    if (!names.contains(tensor->name))
        return tensor;
    return changedWithParts(*tensor, [&](Tensor& each) {
        each.change += (each.change.isEmpty() ? "" : "; ") + msg("renamed from %1", each.name);
        each.name = names.at(each.name);
    });
}

/// A side tensor that is renamed by its own name goes its own way.
Model withNamedSidesLoose(Model model, const std::vector<Renaming>& renamings) {
    std::unordered_set<std::string_view> named;
    for (const Renaming& renaming : renamings)
        named.insert(renaming.from);
    gguf::loosenSideTensors(model, [&](const Tensor&, const Tensor& side) { return named.contains(side.name); });
    return model;
}

} // namespace

QString whyBadName(const Model& model, std::string_view name) {
    if (model.format == Format::Npy)
        return msg("an npy file stores no name");
    if (name.empty() || name.ends_with('/'))
        return msg("the name is empty");
    if (name.size() > limits::nameBytes)
        return msg("the name is past the limit of %1 bytes", limits::nameBytes);
    if (model.format == Format::Safetensors && !safetensors::canHoldName(name))
        return msg("safetensors cannot hold that name");
    return {};
}

std::vector<Renaming> renamingsBy(const Model& model, const NamePattern& pattern,
                                  const std::vector<std::string>& names) {
    const BoundedRegex regex(pattern.isRegex ? pattern.find : QRegularExpression::escape(pattern.find));
    if (!regex.fault().isEmpty())
        fail("\"%1\" is no regular expression: %2.", pattern.find, regex.fault());
    static const QRegularExpression group(R"(\\(\d))");
    for (const QRegularExpressionMatch& use : group.globalMatch(pattern.isRegex ? pattern.replacement : QString())) {
        if (const int number = use.captured(1).toInt(); number == 0 || number > regex.captureCount())
            fail("The replacement uses %1, but \"%2\" has no such group.", use.captured(), pattern.find);
    }
    if (static const QRegularExpression otherSpelling(R"(\$\{?\d)");
        pattern.isRegex && pattern.replacement.contains(otherSpelling))
        fail("Write \\1 for the first group, not $1.");
    const std::unordered_set<std::string_view> chosen(names.begin(), names.end());
    Model loose = model;
    gguf::loosenSideTensors(loose, [&](const Tensor& weight, const Tensor&) {
        return !regex.isFoundIn(QString::fromStdString(weight.name));
    });
    std::vector<Renaming> renamings;
    for (const TensorPtr& tensor : loose.tensors) {
        QString name = QString::fromStdString(tensor->name);
        if (pattern.find.isEmpty() || !(chosen.empty() || chosen.contains(tensor->name)) || !regex.isFoundIn(name))
            continue;
        if (name.toStdString() != tensor->name)
            fail("The name %1 is not UTF-8, so a pattern would damage it. Rename it by itself.", tensor->name);
        name = pattern.isRegex ? regex.replacedIn(name, pattern.replacement)
                               : name.replace(pattern.find, pattern.replacement);
        if (name.toStdString() != tensor->name)
            renamings.push_back({tensor->name, name.toStdString()});
    }
    return renamings;
}

void checkRenamings(const Model& folded, std::vector<Renaming>& renamings) {
    const Model model = withNamedSidesLoose(folded, renamings);
    const NameIndex positions = indexByName(model.tensors);
    std::unordered_set<std::string_view> seen;
    for (Renaming& renaming : renamings) {
        const auto found = positions.find(renaming.from);
        renaming.fault = found == positions.end() ? msg("%1 has no tensor of exactly that name", model.label())
                         : positions.count(renaming.from) > 1 ? msg("two tensors have that name")
                         : !seen.insert(renaming.from).second
                             ? msg("it is renamed twice")
                             : faultOf(model, *model.tensors[found->second], renaming.to);
    }
    const NewNames newNames = withFollowers(model, renamings);
    const auto finalName = [&](std::string_view name) {
        const auto found = newNames.find(std::string(name));
        return found == newNames.end() ? name : std::string_view(found->second);
    };
    std::unordered_map<std::string_view, size_t> uses;
    for (const TensorPtr& tensor : model.tensors) {
        for (const std::string_view name : namesOf(*tensor))
            ++uses[finalName(name)];
    }

    for (Renaming& renaming : renamings) {
        if (!renaming.fault.isEmpty())
            continue;
        const Tensor& tensor = *model.tensors[positions.find(renaming.from)->second];
        if (std::ranges::any_of(namesOf(tensor), [&](std::string_view name) { return uses[finalName(name)] > 1; }))
            renaming.fault = msg("the new name is taken");
    }
}

void renameTensors(Draft& draft, std::vector<Renaming> renamings) {
    Model& model = draft.model;
    checkRenamings(model, renamings);
    GroupedMessages faults;
    for (const Renaming& renaming : renamings) {
        if (!renaming.fault.isEmpty())
            faults.add(msg("Cannot rename, as %1", renaming.fault), renaming.from + " → " + renaming.to);
    }
    throwIfAny(faults.messages());
    std::erase_if(renamings, [](const Renaming& renaming) { return renaming.from == renaming.to; });
    if (renamings.empty())
        return;

    model = withNamedSidesLoose(model, renamings);
    const NewNames names = withFollowers(model, renamings);
    for (TensorPtr& tensor : model.tensors)
        tensor = renamed(tensor, names);
    draft.steps << (renamings.size() == 1 ? msg("rename %1 → %2", renamings.front().from, renamings.front().to)
                                          : msg("rename %1 tensors", renamings.size()));
}

} // namespace ws
