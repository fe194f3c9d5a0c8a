#include "core/edit/keys/key_edits.h"

#include "core/base/hints.h"
#include "core/base/limits.h"
#include "core/edit/keys/chat_templates.h"
#include "core/edit/keys/known_keys.h"
#include "core/edit/keys/value_files.h"
#include "core/formats/checks.h"

#include <unordered_set>

namespace ws {
namespace {

struct Assignment {
    std::string_view key;
    std::optional<KeyType> type;
    std::string_view text;
    bool isFromFile = false;
};

Assignment parseAssignment(const Model& model, std::string_view assignment, const char* form) {
    const size_t equals = assignment.find('=');
    if (equals == std::string_view::npos)
        fail("\"%1\" has no equals sign. Write %2.", assignment, form);
    const std::string_view target = assignment.substr(0, equals);
    if ((target.starts_with(' ') || target.ends_with(' ')) && !model.metadata().find(target))
        fail("The key \"%1\" has a space at one end. Write %2 without spaces.", target, form);
    const std::string_view text = assignment.substr(equals + 1);
    const size_t colon = target.rfind(':');
    if (colon == std::string_view::npos || model.metadata().find(target))
        return {target, std::nullopt, text};
    const std::optional<KeyType> type = KeyType::named(target.substr(colon + 1));
    if (!type)
        fail("\"%1\" is not a type. The types are u8, i8, u16, i16, u32, i32, u64, i64, f32, f64, bool and str, and "
             "arrays such as i32[]. If the colon is part of the key, write %2:str.",
             target.substr(colon + 1), target);
    return {target.substr(0, colon), type, text};
}

KeyType typeFor(Draft& draft, const Assignment& assignment) {
    if (assignment.type || draft.model.format != Format::Gguf)
        return assignment.type.value_or(KeyType());
    if (const Value* old = draft.model.metadata().find(assignment.key))
        return KeyType::of(*old);
    const KeyType inferred = inferType(assignment.text);
    if (const KnownKey* known = knownKey(assignment.key))
        return known->mayBePerLayer && inferred.isArray ? KeyType{ValueType::I32, true} : known->type;
    draft.notices << msg("%1 is a new key, and got the type %2 from its value. Write %1:TYPE to choose another.",
                         assignment.key, inferred.name());
    return inferred;
}

/// The same letters in another order, or with one more or less.
bool isSlipFor(std::string_view typed, std::string_view key) {
    std::string shorter(typed);
    std::string longer(key);
    if (shorter.size() > longer.size())
        std::swap(shorter, longer);
    if (longer.size() > shorter.size())
        longer.erase(std::ranges::mismatch(shorter, longer).in2);
    return std::ranges::is_permutation(shorter, longer);
}

void noteSlips(Draft& draft, const Assignment& assignment) {
    const Metadata& metadata = draft.model.metadata();
    if (isTemplateKey(assignment.key) && !assignment.text.contains("{{") && !assignment.text.contains("{%"))
        draft.notices << (assignment.isFromFile
                              ? msg("The chat template has no Jinja in it.")
                              : msg("The chat template has no Jinja in it. It can also be set from a file%1.",
                                    hint(Hint::ValueFromFile)));
    if (metadata.find(assignment.key) || knownKey(assignment.key))
        return;
    const auto meant = std::ranges::find_if(
        metadata.entries, [&](const Metadata::Entry& entry) { return isSlipFor(assignment.key, entry.key); });
    if (meant != metadata.entries.end())
        draft.notices << msg("%1 is added as a new key. Did you mean %2?", assignment.key, meant->key);
}

TemplatePlace placeInFolder(const Model& model, std::string_view key) {
    const std::vector<ChatTemplate> templates = chatTemplatesOf(model);
    const std::string name = TemplatePlace{.name = std::string(key)}.templateName();
    const auto named =
        std::ranges::find(templates, name, [](const ChatTemplate& each) { return each.place.templateName(); });
    if (!name.empty() && named == templates.end())
        fail("%1 has no chat template named %2. To add one, save it there as additional_chat_templates/%2.jinja.",
             model.label(), name);
    return name.empty() ? templates.front().place : named->place;
}

void assign(Draft& draft, const Assignment& assignment) {
    noteSlips(draft, assignment);
    // No loader looks for a folder's template in the weights.
    if (draft.model.isFolder && isTemplateKey(assignment.key)) {
        setChatTemplate(draft, placeInFolder(draft.model, assignment.key), assignment.text);
        return;
    }
    setKey(draft, assignment.key, parseValue(assignment.key, typeFor(draft, assignment), assignment.text));
}

/// A GGUF keeps its keys in the first shard. Each safetensors shard is a file of its own to a loader.
std::span<Shard> shardsWithKeys(Model& model) {
    return std::span(model.shards).first(model.format == Format::Gguf ? 1 : model.shards.size());
}

/// Runs `change`, and brings what the readers had to say about the keys up to date.
void changeKeys(Model& model, const std::function<void(Metadata&)>& change) {
    const auto problemsOfKeys = [&model] {
        Model keysAlone{.shards = model.shards};
        checkWholeModel(keysAlone);
        return keysAlone.problems;
    };
    for (const Problem& old : problemsOfKeys())
        std::erase_if(model.problems, [&](const Problem& problem) { return problem.text == old.text; });
    for (Shard& shard : shardsWithKeys(model))
        change(shard.metadata);
    std::ranges::move(problemsOfKeys(), std::back_inserter(model.problems));
}

void noteIfUnread(Draft& draft, std::string_view key) {
    const Model& model = draft.model;
    if (model.config && model.config->root()[key].exists())
        draft.notices << msg("%1 is set in the safetensors metadata. config.json has a setting of that name, which "
                             "stays as it is and is the one that transformers reads.",
                             key);
    const KnownKey* known = model.format == Format::Gguf ? knownKey(key) : nullptr;
    const std::string architecture(model.metadata().string(keys::architecture));
    if (known && known->name.starts_with('.') && !architecture.empty() && !key.starts_with(architecture + '.'))
        draft.notices << msg("llama.cpp does not read %1: this model's architecture makes it %2%3.", key, architecture,
                             known->name);
}

QString stepFor(std::string_view key, const Value* old, const Value& value) {
    const std::string_view name = value.isArray ? "" : choiceName(key, value.count());
    const QString shown = name.empty() ? value.preview(24) : displayText(name);
    if (!old)
        return msg("add %1", key);
    if (KeyType::of(*old) != KeyType::of(value))
        return msg("make %1 %2", key, KeyType::of(value).name());
    return shown.isEmpty() || shown.contains("…") ? msg("change %1", key) : msg("set %1 to %2", key, shown);
}

} // namespace

QString whyKeyIsLocked(Format format, std::string_view key) {
    if (format == Format::Npy)
        return msg("An npy file has no metadata. Export it as safetensors or GGUF to give it some.");
    if (format == Format::Gguf && key.starts_with("split."))
        return msg("%1 says how the model is split into files, so the export writes it. Split or merge the model to "
                   "change it.",
                   key);
    return {};
}

void verifyKey(Format format, std::string_view key, const Value& value) {
    if (const QString why = whyKeyIsLocked(format, key); !why.isEmpty())
        throw Error(why);
    if (key.empty())
        fail("A key needs a name.");
    if (key.size() > limits::nameBytes)
        fail("The name of the key is past the limit of %1 bytes.", limits::nameBytes);
    if (format == Format::Safetensors) {
        if (KeyType::of(value) != KeyType())
            fail("safetensors metadata holds only strings, so %1 cannot be %2.", key, KeyType::of(value).name());
        if (!isUtf8(key) || !isUtf8(value.string()))
            fail("safetensors metadata must be valid UTF-8, which %1 or its value is not.", key);
        return;
    }
    constexpr uint64_t leastAlignment = 8;
    const uint64_t number = value.count().value_or(0);
    if (key == "general.alignment" && (KeyType::of(value) != KeyType{ValueType::U32} || !std::has_single_bit(number) ||
                                       number < leastAlignment || number > limits::alignment))
        fail("general.alignment cannot be the %1 %2: it places the tensors in the file, and must be a UINT32 power of "
             "two from %3 to %4.",
             value.typeText(), value.preview(24), leastAlignment, limits::alignment);
}

void setKey(Draft& draft, std::string_view key, ValuePtr value) {
    Model& model = draft.model;
    const auto hasIt = [&](const Shard& shard) { return isSameValue(shard.metadata.find(key), value.get()); };
    if (std::ranges::all_of(shardsWithKeys(model), hasIt))
        return;
    verifyKey(model.format, key, *value);
    draft.steps << stepFor(key, model.metadata().find(key), *value);
    if (!model.metadata().find(key))
        noteIfUnread(draft, key);
    changeKeys(model, [&](Metadata& metadata) {
        if (model.format == Format::Safetensors && metadata.entries.empty() && key != "format") {
            metadata.setString("format", "pt");
            draft.notices << msg("format=pt is added too, as transformers 4 refuses metadata that has no format.");
        }
        metadata.set(key, value);
    });
}

void removeKey(Draft& draft, std::string_view key) {
    if (const QString why = whyKeyIsLocked(draft.model.format, key); !why.isEmpty())
        throw Error(why);
    const auto hasIt = [key](const Shard& shard) { return shard.metadata.find(key) != nullptr; };
    if (std::ranges::none_of(shardsWithKeys(draft.model), hasIt))
        fail("%1 has no key named \"%2\" to remove.", draft.model.label(), key);
    draft.steps << msg("remove %1", key);
    changeKeys(draft.model, [key](Metadata& metadata) { metadata.remove(key); });
}

void restoreKey(Draft& draft, std::string_view key, const Metadata& original) {
    const auto old = std::ranges::find(original.entries, key, &Metadata::Entry::key);
    if (old == original.entries.end()) {
        removeKey(draft, key);
        return;
    }
    draft.steps << msg("restore %1", key);
    changeKeys(draft.model, [&](Metadata& metadata) {
        if (!metadata.find(key)) {
            std::unordered_set<std::string_view> kept;
            for (const Metadata::Entry& entry : metadata.entries)
                kept.insert(entry.key);
            const auto isKept = [&](const Metadata::Entry& entry) { return kept.contains(entry.key); };
            const auto place =
                std::min(std::count_if(original.entries.begin(), old, isKept), std::ssize(metadata.entries));
            metadata.entries.insert(metadata.entries.begin() + place, *old);
        }
        metadata.set(key, old->value);
    });
}

void setItem(Draft& draft, std::string_view key, size_t index, std::string_view text) {
    const Value* array = draft.model.metadata().find(key);
    if (!array || !array->isArray || index >= array->size())
        fail("%1 has no item %2.", key, std::to_string(index));
    const qsizetype steps = draft.steps.size();
    setKey(draft, key, withItem(*array, index, *parseValue(key, {array->itemType}, text)));
    if (draft.steps.size() > steps)
        draft.steps.back() = msg("change %1[%2]", key, std::to_string(index));
}

void assignKey(Draft& draft, std::string_view assignment) {
    assign(draft, parseAssignment(draft.model, assignment, "KEY=VALUE or KEY:TYPE=VALUE"));
}

void assignKeyFromFile(Draft& draft, std::string_view assignment) {
    const Assignment parsed = parseAssignment(draft.model, assignment, "KEY=FILE or KEY:TYPE=FILE");
    const QString path = QString::fromUtf8(parsed.text);
    if (!isTemplateKey(parsed.key)) {
        assign(draft, {parsed.key, parsed.type, readValueFile(path), true});
        return;
    }
    const TemplateFromFile found =
        readTemplateFile(path, TemplatePlace{.name = std::string(parsed.key)}.templateName());
    draft.notices += found.notices;
    assign(draft, {parsed.key, parsed.type, found.text, true});
}

} // namespace ws
