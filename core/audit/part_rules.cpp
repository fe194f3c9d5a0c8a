#include "core/architectures/part_outline.h"
#include "core/audit/layer_runs.h"
#include "core/audit/rules.h"
#include "core/naming/paths.h"
#include "core/naming/tower_map.h"

namespace ws::rules {
namespace {

/// The name that the same tensor has in layer 0, after a dot.
std::string inFirstLayer(std::string_view name) {
    const NumberedName cut = cutAtNumber(name);
    std::string result(1, '.');
    return cut.number > 0 && cut.rest.contains('.') ? result.append(cut.stem).append(".0.").append(cut.rest)
                                                    : result.append(name);
}

class PartCheck {
public:
    PartCheck(const Checkpoint& checkpoint, const ReferenceCheck* reference, Findings& findings)
        : m_config(checkpoint.config()),
          m_reference(reference),
          m_findings(findings),
          m_isComplete(checkpoint.model->isComplete()) {
        for (const Entry& entry : entriesOf(checkpoint)) {
            const auto* place = checkpoint.facts.towers->find(entry.name);
            if (!place || !place->second.part)
                continue;
            Stored& stored = m_parts[place->second.part];
            stored.path = place->first;
            stored.tensors.emplace(inFirstLayer(entry.name), entry);
        }
        // The language model's own tensors have borne these out.
        for (const char* key : {"hidden_size", "d_model", "vocab_size"})
            m_confirmed.insert(movedPath(key, {}, checkpoint.textSection()));
    }

    /// Returns whether the settings fit.
    bool run() {
        for (const auto& [part, stored] : m_parts) {
            if (m_isComplete) {
                checkModules(*part, stored);
                checkListLength(*part, stored);
            }
            for (const anatomy::PartSize* size : anatomy::sizesOf(*part, m_config))
                measure(*size, stored);
        }
        std::ranges::stable_sort(m_misfits, {}, [](const Misfit& misfit) { return misfit.size->settings().size(); });
        for (const Misfit& misfit : m_misfits)
            report(misfit);
        return m_misfits.empty();
    }

private:
    struct Stored {
        std::string_view path;
        std::multimap<std::string, Entry> tensors; ///< by inFirstLayer()
    };

    struct Misfit {
        const anatomy::PartSize* size;
        Entry entry;
        uint64_t length;
        uint64_t wanted;
    };

    void checkModules(const anatomy::Part& part, const Stored& stored) {
        const anatomy::PartOutline* outline = anatomy::outlineOf(part, m_config);
        const Family family = familyOfTower(towerOfKind(part.kind));
        if (!outline || m_findings.has("missing", family))
            return;
        std::vector<std::string> absent;
        for (const std::string_view module : split(outline->modules, ' ')) {
            // A quantization may keep a weight under other names inside its module.
            const std::string piece = std::string(1, '.').append(module);
            const auto isOfModule = [&](const std::string& name) {
                return name.ends_with(piece) || (name.contains(piece + '.') && !name.ends_with(".bias"));
            };
            if (module != "weight" && std::ranges::none_of(stored.tensors | std::views::keys, isOfModule))
                absent.push_back(movedPath(module, {}, stored.path));
        }
        if (!absent.empty())
            m_findings
                .say(Fault, "missing", msg("%1: weights that transformers needs are missing.", familyTitle(family)),
                     family)
                .absent = std::move(absent);
    }

    /// A part may be a list with one module for each item of a setting.
    void checkListLength(const anatomy::Part& part, const Stored& stored) {
        const std::string_view setting =
            part.unless.substr(0, part.unless.ends_with("=[]") ? part.unless.size() - 3 : 0);
        const Json list = anatomy::sectionAt(m_config, setting);
        std::set<int> numbers;
        for (const Entry& entry : stored.tensors | std::views::values)
            numbers.insert(cutAtNumber(entry.name).number);
        if (list.isArray() && list.children().size() != numbers.size() && anatomy::outlineOf(part, m_config)) {
            const Family family = familyOfTower(towerOfKind(part.kind));
            m_findings.say(Fault, "missing",
                           msg("%1: %2 lists %3 modules, and %4 has %5.", familyTitle(family), setting,
                               list.children().size(), stored.path, numbers.size()),
                           family);
        }
    }

    void measure(const anatomy::PartSize& size, const Stored& stored) {
        const std::optional<uint64_t> wanted = size.lengthBy(m_config);
        const std::string ending = std::string(1, '.').append(size.tensor);
        std::map<uint64_t, Entry> byLength;
        for (const auto& [name, entry] : stored.tensors) {
            const Shape* shape = name.ends_with(ending) ? entry.shape() : nullptr;
            if (shape && size.axis < shape->size() && elementCount(*shape) > 0)
                byLength.try_emplace((*shape)[size.axis], entry);
        }
        // Layers that differ from each other are another rule's matter.
        if (!wanted || byLength.size() != 1)
            return;
        const auto& [length, entry] = *byLength.begin();
        if (length != *wanted) {
            m_misfits.push_back({&size, entry, length, *wanted});
            return;
        }
        for (const std::string_view setting : size.settings())
            m_confirmed.emplace(setting);
    }

    std::optional<uint64_t> referenceValueOf(std::string_view setting) const {
        return m_reference ? anatomy::sectionAt(m_reference->reference->config(), setting).count() : std::nullopt;
    }

    /// The settings that no other tensor bears out, with the values that would fit. One that a reference has wins.
    std::vector<Mend> mendsFor(const Misfit& misfit) const {
        std::vector<Mend> mends;
        for (const std::string_view setting : misfit.size->settings()) {
            const std::optional<uint64_t> value = misfit.size->solveFor(setting, misfit.length, m_config);
            if (!value || m_confirmed.contains(setting))
                continue;
            if (referenceValueOf(setting) == value)
                return {{std::string(setting), std::to_string(*value)}};
            // A lone tensor may be the wrong one itself.
            const bool isLone = cutAtNumber(misfit.entry.name).number < 0;
            mends.push_back({std::string(setting), std::to_string(*value), isLone});
        }
        return mends;
    }

    void report(const Misfit& misfit) {
        const Family family = misfit.entry.identity->family;
        const std::vector<std::string_view> settings = misfit.size->settings();
        if (std::ranges::any_of(settings, [&](std::string_view each) { return m_blamed.contains(each); }))
            return;
        const std::vector<Mend> mends = mendsFor(misfit);
        if (mends.size() == 1) {
            const Mend& mend = mends.front();
            m_blamed.insert(mend.key);
            m_findings
                .say(Fault, "settings",
                     msg("%1 is %2, but by the tensors it is %3.", mend.key,
                         anatomy::sectionAt(m_config, mend.key).raw(), mend.value))
                .mends = mends;
            return;
        }
        QStringList names;
        for (const std::string_view setting : settings)
            names << displayText(setting);
        m_findings
            .say(Fault, "shape",
                 msg("%1: a weight has a side of %2, which by %3 should be %4.", familyTitle(family),
                     std::to_string(misfit.length), formatList(names), std::to_string(misfit.wanted)),
                 family)
            .tensors.push_back(misfit.entry.position);
    }

    Json m_config;
    const ReferenceCheck* m_reference;
    Findings& m_findings;
    bool m_isComplete;
    std::map<const anatomy::Part*, Stored> m_parts;
    std::vector<Misfit> m_misfits;
    std::set<std::string, std::less<>> m_confirmed;
    std::set<std::string, std::less<>> m_blamed;
};

} // namespace

bool checkParts(const Checkpoint& checkpoint, const ReferenceCheck* reference, Findings& findings) {
    return !checkpoint.facts.towers || checkpoint.facts.isMlx || PartCheck(checkpoint, reference, findings).run();
}

} // namespace ws::rules
