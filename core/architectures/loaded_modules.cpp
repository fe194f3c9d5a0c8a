#include "core/architectures/loaded_modules.h"

#include "core/architectures/module_table.h"
#include "core/base/text.h"

#include <QRegularExpression>

namespace ws::anatomy {

LoadedModules::LoadedModules(Json config) {
    const auto* row = std::ranges::find_if(
        moduleRows, [&](const ModuleRow& each) { return hasWord(each.modelTypes, config["model_type"].string()); });
    m_row = row == moduleRows.end() ? nullptr : row;
}

LoadedModule LoadedModules::of(std::string_view savedPath) const {
    if (!m_row)
        return {};
    static const QRegularExpression numbered(R"(\.\d+\.)");
    const std::string path = withoutModelSteps(savedPath);
    const std::string layer = numbered.match(QString::fromStdString(path)).captured().toStdString();
    const auto replaced = [](std::string text, std::string_view from, std::string_view to) {
        const size_t at = from.empty() ? std::string::npos : text.find(from);
        return at == std::string::npos ? text : text.replace(at, from.size(), to);
    };
    const std::string inAnyLayer = replaced(path, layer, ".N.");
    // A checkpoint of the bare decoder lacks the module around it, and a wrapper adds one.
    const auto isMeant = [&](std::string_view entry) {
        const std::string saved(entry.substr(0, entry.find_first_of(">@!")));
        return saved == path || saved == inAnyLayer ||
               (!layer.empty() && saved.ends_with('.' + inAnyLayer) && entry.ends_with('!')) ||
               (entry == saved + '!' && inAnyLayer.ends_with('.' + saved));
    };
    const std::vector<std::string_view> entries = split(m_row->exceptions, ' ');
    const auto entry = std::ranges::find_if(entries, isMeant);
    if (entry == entries.end())
        return {ModuleClass::Linear};
    LoadedModule module{entry->ends_with('@')   ? ModuleClass::Embedding
                        : entry->ends_with('!') ? ModuleClass::Other
                                                : ModuleClass::Linear};
    if (const size_t arrow = entry->find('>'); arrow != std::string_view::npos) {
        for (const std::string_view loaded : split(entry->substr(0, entry->find_first_of("@!")).substr(arrow + 1), ','))
            module.otherPaths.push_back(replaced(std::string(loaded), ".N.", layer));
    }
    return module;
}

bool LoadedModules::has(std::string_view trait) const {
    return m_row && hasWord(m_row->traits, trait);
}

std::vector<std::string_view> LoadedModules::heads() const {
    return m_row && !m_row->heads.empty() ? split(m_row->heads, ' ') : std::vector<std::string_view>();
}

std::string withoutModelSteps(std::string_view path) {
    std::string plain;
    for (const std::string_view step : split(path, '.')) {
        if (step != "model")
            plain.append(plain.empty() ? "" : ".").append(step);
    }
    return plain;
}

} // namespace ws::anatomy
