#pragma once

#include <QStringList>

#include <string>
#include <string_view>

/// The files from which a user takes the value of a key.
namespace ws {

/// The text of a file, without a leading byte-order mark. Throws unless it is UTF-8.
std::string readValueFile(const QString& path);

struct TemplateFromFile {
    std::string text;
    QStringList notices;
};

/// The chat template in a Jinja file, or in a JSON file such as tokenizer_config.json or chat_template.json. Where that
/// lists several, it is the one called `name`, or with no name the default.
TemplateFromFile readTemplateFile(const QString& path, std::string_view name);

} // namespace ws
