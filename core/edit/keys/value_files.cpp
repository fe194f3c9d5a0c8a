#include "core/edit/keys/value_files.h"

#include "core/base/limits.h"
#include "core/formats/detect.h"

#include <QFileInfo>
#include <QRegularExpression>

namespace ws {
namespace {

/// A GGUF key spells a template's name with underscores for all but letters and digits.
QString asInKey(std::string_view name) {
    static const QRegularExpression other("[^A-Za-z0-9]");
    return QString::fromUtf8(name).replace(other, "_");
}

/// transformers takes a list of {"name", "template"}, or an object of templates by name.
TemplateFromFile namedTemplateIn(Json several, const QString& path, std::string_view wanted) {
    std::optional<std::string> text;
    QStringList others;
    for (const Json entry : several.children()) {
        const std::string_view name = several.isArray() ? entry["name"].string() : entry.key();
        const Json value = several.isArray() ? entry["template"] : entry;
        if (name.empty() || !value.isString())
            fail("%1 lists something that is no chat template. Each needs a \"name\" and a \"template\".", path);
        if (asInKey(name) == asInKey(wanted))
            text = value.string();
        else
            others << displayText(name);
    }
    if (!text)
        fail("%1 has no chat template named %2. It has %3.", path, wanted,
             others.isEmpty() ? msg("none") : formatList(others));
    if (others.isEmpty())
        return {*text, {}};
    return {*text,
            {msg("The template named %1 is taken from %2, and these are not: %3. Each belongs in a key of its own, "
                 "tokenizer.chat_template.NAME.",
                 wanted, fileNameOf(path), formatList(others))}};
}

TemplateFromFile templateInJson(Json root, const QString& path, std::string_view name) {
    const Json value = root.isObject() ? root["chat_template"] : root;
    if (value.isString())
        return {std::string(value.string()), {}};
    if (value.isArray() || value.isObject())
        return namedTemplateIn(value, path, name.empty() ? "default" : name);
    if (const QString beside = QFileInfo(path).path() + "/chat_template.jinja"; QFileInfo::exists(beside))
        fail("%1 is JSON without a \"chat_template\". The template may be %2.", path, beside);
    fail("%1 is JSON without a \"chat_template\".", path);
}

} // namespace

std::string readValueFile(const QString& path) {
    constexpr std::string_view byteOrderMark = "\xEF\xBB\xBF";
    const FilePtr file = InputFile::open(path);
    if (file->size() > limits::jsonBytes)
        fail("%1 is past the limit of %2 bytes for a value.", path, limits::jsonBytes);
    if (lfsPointerSize(*file))
        fail("%1 is a Git LFS pointer, not the real file. Run `git lfs pull` in the repository.", path);
    std::string text = file->readUpTo(0, file->size());
    // No text has a NUL, and UTF-16 without a mark would otherwise pass.
    if (!isUtf8(text) || text.contains('\0'))
        fail("%1 is not UTF-8 text, or holds a NUL. If it is UTF-16 or in a Windows code page, save it as UTF-8.",
             path);
    if (text.starts_with(byteOrderMark))
        text.erase(0, byteOrderMark.size());
    return text;
}

TemplateFromFile readTemplateFile(const QString& path, std::string_view name) {
    std::string text = readValueFile(path);
    const Result<JsonPtr> json = attempt([&] { return JsonDocument::parse(text); });
    const bool isNamedJson = path.endsWith(".json", Qt::CaseInsensitive);
    if (!json && isNamedJson)
        fail("Cannot read %1: %2.", path, json.error().message());
    const Json root = json ? (*json)->root() : Json();
    if (root.isString() && !isNamedJson)
        fail("%1 holds one quoted JSON string. Take its quotes and escapes out, or end its name in .json.", path);
    if (isNamedJson || root.isObject() || root.isArray())
        return templateInJson(root, path, name);
    return {std::move(text), {}};
}

} // namespace ws
