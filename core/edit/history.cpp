#include "core/edit/history.h"

#include "core/base/json_writer.h"

namespace ws {
namespace {

JsonPtr parsedHistory(const Model& model) {
    const auto history = attempt([&] { return JsonDocument::parse(std::string(model.metadata().string(historyKey))); });
    return history && (*history)->root()["entries"].isArray() ? *history : nullptr;
}

void writeEntry(JsonWriter& json, const HistoryEntry& entry) {
    json.beginObject().key("operation").string(std::string_view(entry.operation)).key("source").string(entry.source);
    if (!entry.fingerprint.empty())
        json.key("fingerprint").string(std::string_view(entry.fingerprint)).key("strength").number(entry.strength);
    json.key("tensors").beginArray();
    for (const std::string_view name : entry.tensors)
        json.string(name);
    json.endArray().key("types").beginArray();
    for (const std::string_view type : entry.types)
        json.string(type);
    json.endArray().endObject();
}

/// Those that an entry has added to, unless a later one has replaced them.
std::set<std::string> tensorsReachedBy(const Model& model, const std::function<bool(Json entry)>& isWanted) {
    std::set<std::string> fused;
    const JsonPtr history = parsedHistory(model);
    if (!history)
        return fused;
    for (const Json entry : history->root()["entries"].children()) {
        const bool adds = isWanted(entry);
        const bool replaces = entry["operation"].string() == "cast" && entry["strength"].number() == 1.0;
        for (const Json name : entry["tensors"].children()) {
            if (adds)
                fused.emplace(name.string());
            else if (replaces)
                fused.erase(std::string(name.string()));
        }
        // Converting a folder renames its tensors, so any of them may be one that holds the delta.
        if (entry["operation"].string() == "convert" && model.format == Format::Gguf &&
            std::ranges::any_of(fused, [&](const std::string& name) { return !model.find(name); })) {
            fused.clear();
            for (const TensorPtr& tensor : model.tensors)
                fused.insert(tensor->name);
        }
    }
    return fused;
}

} // namespace

void appendHistory(Model& model, const HistoryEntry& entry) {
    JsonPtr history = parsedHistory(model);
    JsonWriter entries;
    entries.beginArray();
    if (history) {
        for (const Json earlier : history->root()["entries"].children())
            entries.raw(earlier.raw());
    } else {
        history = JsonDocument::parse(R"({"version":1,"entries":[]})");
        // Whatever else had this key is kept, as text.
        if (const std::string_view foreign = model.metadata().string(historyKey); !foreign.empty())
            entries.beginObject().key("operation").string("unknown").key("text").string(foreign).endObject();
    }
    writeEntry(entries, entry);
    // transformers 4 loads a file without metadata, but refuses one whose metadata has no format.
    const auto isOurs = [](const Metadata::Entry& key) { return key.key.starts_with("weightsmith."); };
    if (model.format == Format::Safetensors && std::ranges::all_of(model.metadata().entries, isOurs))
        model.metadata().setString("format", "pt");
    model.metadata().setString(historyKey, history->withMember(history->root(), "entries", entries.endArray().text()));
}

std::optional<QString> sourceInHistory(const Model& model, std::string_view operation) {
    std::optional<QString> source;
    const JsonPtr history = parsedHistory(model);
    for (const Json entry : history ? history->root()["entries"].children() : std::vector<Json>()) {
        if (entry["operation"].string() == operation)
            source = displayText(entry["source"].string());
    }
    return source;
}

std::set<std::string> tensorsFusedWith(const Model& model, std::string_view fingerprint) {
    return tensorsReachedBy(model, [fingerprint](Json entry) {
        return entry["operation"].string() == "fuse" && entry["fingerprint"].string() == fingerprint;
    });
}

std::set<std::string> tensorsWithVoices(const Model& model) {
    return tensorsReachedBy(model, [](Json entry) { return hasWord("fuse cast", entry["operation"].string()); });
}

} // namespace ws
