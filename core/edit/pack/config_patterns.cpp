#include "core/edit/pack/config_patterns.h"

#include "core/architectures/loaded_modules.h"
#include "core/base/error.h"
#include "core/naming/paths.h"

#include <QRegularExpression>

#include <map>
#include <set>

namespace ws {
namespace {

/// A path with the number of its layer taken out.
struct PathForm {
    std::string stem; ///< without its steps "model"
    bool isNumbered = false;
    std::string rest;

    auto operator<=>(const PathForm&) const = default;
};

QString escaped(std::string_view text) {
    return QRegularExpression::escape(QString::fromUtf8(text));
}

class PatternWriter {
public:
    PatternWriter(const std::vector<Spellings>& others, Coverage coverage)
        : m_ending(coverage == Coverage::Modules ? "$" : R"((\.|$))") {
        for (const Spellings& module : others) {
            for (const std::string& path : module)
                m_others << QString::fromStdString(path);
        }
    }

    std::string patternFor(std::vector<PathForm> forms, const std::set<int>& layers) const {
        QStringList numbers;
        for (const int layer : layers)
            numbers << QString::number(layer);
        const QString listed = numbers.size() == 1 ? numbers.front() : '(' + numbers.join('|') + ')';
        std::ranges::stable_sort(forms, {}, [](const PathForm& form) { return form.stem.size(); });
        QStringList alternatives;
        for (const PathForm& form : forms) {
            const std::string example =
                movedPath(form.rest, {}, form.stem + (form.isNumbered ? '.' + numbers.front().toStdString() : ""));
            if (!matchesAny(alternatives, {QString::fromStdString(example)}))
                alternatives << loosestFor(form, listed);
        }
        const QString all = alternatives.size() == 1 ? alternatives.front() : '(' + alternatives.join('|') + ')';
        return ("re:" + all + m_ending).toStdString();
    }

private:
    bool matchesAny(const QStringList& alternatives, const QStringList& paths) const {
        const QRegularExpression regex("^(" + alternatives.join('|') + ')' + m_ending);
        return !alternatives.isEmpty() &&
               std::ranges::any_of(paths, [&](const QString& path) { return path.contains(regex); });
    }

    QString loosestFor(const PathForm& form, const QString& listedNumbers) const {
        const QString anyModel = R"((model\.)*)";
        QStringList steps;
        std::ranges::transform(split(form.stem, '.'), std::back_inserter(steps), escaped);
        QStringList stems;
        for (qsizetype count = form.isNumbered ? 1 : steps.size(); count <= steps.size(); ++count)
            stems << R"((.*\.)?)" + steps.last(count).join("\\." + anyModel);
        stems << anyModel + steps.join("\\." + anyModel);
        const QString rest = form.rest.empty() ? QString() : "\\." + escaped(form.rest);
        for (const QString& stem : std::as_const(stems)) {
            for (const QString& number : {QString(R"(\d+)"), listedNumbers}) {
                if (const QString regex = form.isNumbered ? stem + "\\." + number + rest : stem;
                    !matchesAny({regex}, m_others))
                    return regex;
            }
        }
        fail("No pattern tells %1 from the modules that get another scheme. Give them the same one.",
             movedPath(form.rest, {}, form.stem + (form.isNumbered ? ".N" : "")));
    }

    QString m_ending;
    QStringList m_others;
};

} // namespace

std::vector<std::string> patternsFor(const std::vector<Spellings>& wanted, const std::vector<Spellings>& others,
                                     Coverage coverage) {
    std::map<std::vector<PathForm>, std::set<int>> layersByForms;
    for (const Spellings& module : wanted) {
        const int layer = cutAtNumber(module.front()).number;
        std::vector<PathForm> forms;
        for (const std::string& path : module) {
            const NumberedName name = cutAtNumber(path);
            forms.push_back(layer >= 0 && name.number == layer
                                ? PathForm{anatomy::withoutModelSteps(name.stem), true, std::string(name.rest)}
                                : PathForm{anatomy::withoutModelSteps(path)});
        }
        layersByForms[forms].insert(layer);
    }
    const PatternWriter writer(others, coverage);
    std::set<std::string> patterns;
    for (const auto& [forms, layers] : layersByForms)
        patterns.insert(writer.patternFor(forms, layers));
    return {patterns.begin(), patterns.end()};
}

std::vector<Spellings> outermostOf(const std::vector<Spellings>& kept, const std::vector<Spellings>& packed) {
    std::set<std::string> holders{""};
    for (const Spellings& module : packed) {
        for (const std::string& spelling : module) {
            for (std::string_view path = spelling; !path.empty(); path = parentOf(path))
                holders.insert(anatomy::withoutModelSteps(path));
        }
    }
    std::set<Spellings> outermost;
    for (Spellings module : kept) {
        for (std::string& path : module) {
            while (!holders.contains(anatomy::withoutModelSteps(parentOf(path))))
                path.resize(parentOf(path).size());
        }
        outermost.insert(std::move(module));
    }
    return {outermost.begin(), outermost.end()};
}

} // namespace ws
