#include "core/edit/keys/chat_templates.h"

#include "core/base/json_writer.h"
#include "core/edit/keys/key_edits.h"
#include "core/edit/keys/known_keys.h"
#include "core/edit/keys/template_faults.h"
#include "core/formats/detect.h"

namespace ws {
namespace {

constexpr std::string_view member = "chat_template";

JsonPtr withTemplate(const JsonDocument& json, std::string_view name, std::string_view text) {
    const std::string spelled = jsonString(text);
    for (const Json entry : json.root()[member].children()) {
        if (entry.isObject() && entry["name"].string() == name)
            return JsonDocument::parse(json.withMember(entry, "template", spelled));
    }
    return JsonDocument::parse(json.withMember(json.root(), member, spelled));
}

} // namespace

void setChatTemplate(Draft& draft, const TemplatePlace& place, std::string_view text) {
    const std::vector<ChatTemplate> templates = chatTemplatesOf(draft.model);
    const auto old = std::ranges::find(templates, place.label(), [](const auto& each) { return each.place.label(); });
    if (old == templates.end())
        fail("The model has no chat template in %1.", place.label());
    if (old->text == text)
        return;
    if (place.file.isEmpty()) {
        setKey(draft, place.name, Value::ofString(text));
        return;
    }
    if (!isUtf8(text))
        fail("The chat template is not valid UTF-8, which %1 must be.", place.file);
    if (const QString fault = templateFault(text); !fault.isEmpty())
        draft.questions.push_back(
            {Question::Kind::Unloadable, msg("The chat template is not valid Jinja. %1 Go ahead?", fault)});

    std::vector<Companion>& files = draft.model.companions;
    if (!draft.model.findCompanion(place.file))
        files.push_back({.name = place.file});
    Companion& file = *std::ranges::find(files, place.file, &Companion::name);
    if (place.file.endsWith(".json"))
        file.edited = withTemplate(*readJsonFile(file), place.name, text);
    else
        file.editedText = std::make_shared<std::string>(text);
    draft.steps << msg("change the chat template in %1", place.label());

    QStringList others;
    for (const ChatTemplate& other : templates) {
        if (place.name.empty() && other.place.name.empty() && other.place.file != place.file &&
            !other.place.file.contains('/') && !place.file.contains('/') && other.text != text)
            others << other.place.file;
    }
    if (!others.isEmpty())
        draft.notices << msg("A different chat template stays in %1. transformers reads %2 first, and a processor "
                             "prefers chat_template.json.",
                             formatList(others), templates.front().place.file);
}

} // namespace ws
