#include "ui/pages/metadata/metadata_rows.h"

#include "core/base/error.h"
#include "core/base/json_edits.h"
#include "core/base/json_writer.h"
#include "core/edit/keys/chat_templates.h"
#include "core/edit/keys/config_edits.h"
#include "core/edit/keys/known_keys.h"
#include "ui/pages/editors/value_field.h"

namespace ws {
namespace {

using Origin = KeyRow::Origin;

/// On one line, and without the escapes that a string does not need.
std::string lineOf(Json value) {
    if (value.isString())
        return jsonString(value.string());
    if (!value.isArray() && !value.isObject())
        return std::string(value.raw());
    std::string items;
    for (const Json item : value.children())
        items += (items.empty() ? "" : ", ") + (value.isObject() ? jsonString(item.key()) + ": " : "") + lineOf(item);
    return value.isObject() ? '{' + items + '}' : '[' + items + ']';
}

void addSettingRows(const QString& file, const JsonDocument& document, Json section, const std::string& path,
                    std::vector<KeyRow>& rows) {
    for (const Json member : section.children()) {
        const std::string key = pathOfMember(path, member.key());
        // The template has its own row, and the added tokens, which can be thousands, are on the Tokenizer page.
        if (file == "tokenizer_config.json" && hasWord("chat_template added_tokens_decoder", key))
            continue;
        if (member.isObject() && !member.children().empty())
            addSettingRows(file, document, member, key, rows);
        else
            rows.push_back({.origin = Origin::Config,
                            .key = key,
                            .type = file,
                            .value = Value::ofString(lineOf(member)),
                            .json = unindented(document, member)});
    }
}

void addTemplateRows(const Model& model, std::vector<KeyRow>& rows) {
    // A damaged file is reported when the editor is opened.
    const auto templates = attempt([&] { return chatTemplatesOf(model); }).value_or(std::vector<ChatTemplate>());
    for (const auto& [place, text] : templates) {
        if (!text.empty())
            rows.push_back({Origin::TemplateFile, "chat_template", place.label(), Value::ofString(text)});
    }
}

std::vector<KeyRow> rowsOf(const Model& model) {
    std::vector<KeyRow> rows;
    for (const auto& [key, value] : model.metadata().entries) {
        const QString meaning = value->isArray ? QString() : meaningOf(model.metadata(), key, value->count());
        rows.push_back({Origin::Key, key, value->typeText(), value, meaning});
    }
    if (model.isFolder)
        addTemplateRows(model, rows);
    for (const QString& file : usualConfigFiles()) {
        if (const JsonPtr document = attempt([&] { return configFileOf(model, file); }).value_or(nullptr))
            addSettingRows(file, *document, document->root(), {}, rows);
    }
    return rows;
}

std::vector<KeyRow> withChanges(std::vector<KeyRow> rows, std::vector<KeyRow> oldRows) {
    const auto identityOf = [](const KeyRow& row) {
        return std::tuple(row.origin, row.key, row.origin == Origin::Key ? QString() : row.type);
    };
    std::multimap<decltype(identityOf(KeyRow())), size_t> unmatched;
    for (size_t place = 0; place < rows.size(); ++place) {
        rows[place].state = KeyRow::State::Added;
        unmatched.emplace(identityOf(rows[place]), place);
    }
    std::vector<std::vector<KeyRow>> removedBefore(rows.size() + 1);
    size_t next = 0;
    for (KeyRow& old : oldRows) {
        const auto [match, end] = unmatched.equal_range(identityOf(old));
        if (match == end) {
            old.state = KeyRow::State::Removed;
            removedBefore[next].push_back(std::move(old));
            continue;
        }
        KeyRow& row = rows[match->second];
        row.original = old.value;
        row.state = isSameValue(row.value.get(), old.value.get()) ? KeyRow::State::Same : KeyRow::State::Changed;
        next = match->second + 1;
        unmatched.erase(match);
    }
    std::vector<KeyRow> all = std::move(removedBefore.front());
    for (size_t place = 0; place < rows.size(); ++place) {
        all.push_back(std::move(rows[place]));
        std::ranges::move(removedBefore[place + 1], std::back_inserter(all));
    }
    return all;
}

} // namespace

bool KeyRow::isChatTemplate() const {
    const bool hasItsName = key == keys::chatTemplate || key.starts_with("tokenizer.chat_template.");
    return origin == Origin::TemplateFile || (origin == Origin::Key && hasItsName && KeyType::of(*value) == KeyType());
}

QString KeyRow::summary() const {
    constexpr qsizetype previewLength = 200;
    const QString preview = value->preview(previewLength);
    return meaning.isEmpty() ? preview : preview + " · " + meaning;
}

std::vector<KeyRow> keyRowsOf(const Model& model, const Model& original, const QString& filter) {
    std::vector<KeyRow> rows = &model == &original ? rowsOf(model) : withChanges(rowsOf(model), rowsOf(original));
    std::erase_if(rows, [&](const KeyRow& row) {
        return !filter.isEmpty() && !displayText(row.key).contains(filter, Qt::CaseInsensitive) &&
               !row.summary().contains(filter, Qt::CaseInsensitive) &&
               !(filter.contains('.') && row.type.startsWith(filter, Qt::CaseInsensitive));
    });
    return rows;
}

} // namespace ws
