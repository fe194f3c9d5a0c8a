#include "core/edit/pack/packed_config.h"

#include "core/architectures/loaded_modules.h"
#include "core/base/json_edits.h"
#include "core/edit/pack/config_patterns.h"
#include "core/edit/pack/scheme_chooser.h"
#include "core/naming/loaded_paths.h"
#include "core/naming/paths.h"

#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>

namespace ws {
namespace {

struct ConfigGroup {
    Type scheme = nullptr;
    bool isOfEmbeddings = false; ///< whose inputs are tokens, and cannot be quantized
    std::vector<Spellings> modules;
    std::vector<Spellings> expertHolders;
    std::vector<Spellings> heads; ///< those of the modules that are no Linear in vLLM
};

QJsonObject numbersOf(const PackScheme& scheme) {
    using enum Coding::Codes;
    QJsonObject numbers{{"num_bits", scheme.codes == Fp8 ? 8 : 4},
                        {"type", scheme.codes == Int4 ? "int" : "float"},
                        {"symmetric", true},
                        {"dynamic", false}};
    const auto columns = static_cast<qint64>(scheme.columns);
    if (scheme.codes != Fp8) {
        numbers["strategy"] = scheme.codes == Nvfp4 ? "tensor_group" : "group";
        numbers["group_size"] = columns;
    } else if (scheme.rows > 1) {
        numbers["strategy"] = "block";
        numbers["block_structure"] = QJsonArray{static_cast<qint64>(scheme.rows), columns};
    } else {
        numbers["strategy"] = "channel";
    }
    if (scheme.codes == Nvfp4 || scheme.codes == Mxfp4)
        numbers["scale_dtype"] = scheme.codes == Nvfp4 ? "torch.float8_e4m3fn" : "torch.uint8";
    return numbers;
}

/// FP8 kernels take FP8 inputs, which they scale as they come.
QJsonValue inputsOf(const PackScheme& scheme) {
    if (scheme.codes != Coding::Codes::Fp8)
        return QJsonValue::Null;
    QJsonObject numbers{
        {"num_bits", 8}, {"type", "float"}, {"symmetric", true}, {"dynamic", true}, {"strategy", "token"}};
    if (scheme.rows > 1) {
        numbers["strategy"] = "group";
        numbers["group_size"] = static_cast<qint64>(scheme.columns);
    }
    return numbers;
}

bool isKernel(const Tensor& tensor) {
    return tensor.data.shape.size() > 3 || (tensor.data.shape.size() == 3 && tensor.name.contains("conv"));
}

void appendTo(QJsonArray& list, const std::vector<std::string>& patterns) {
    for (const std::string& pattern : patterns)
        list.append(QString::fromStdString(pattern));
}

class ConfigWriter {
public:
    ConfigWriter(Json config, const std::vector<PackedChoice>& choices)
        : m_config(config), m_paths(config), m_modules(config) {
        std::set<std::string_view> seen;
        for (const PackedChoice& choice : choices) {
            const std::string_view holder = expertsHolderOf(choice.tensor->name);
            const bool isMatrix = choice.tensor->data.shape.size() >= 2 && choice.identity.family != Family::Norms &&
                                  !isKernel(*choice.tensor) &&
                                  (!holder.empty() || choice.tensor->name.ends_with(".weight"));
            if (isMatrix && seen.insert(holder.empty() ? parentOf(choice.tensor->name) : holder).second)
                add(choice, holder);
        }
        addTiedHeads(std::ranges::any_of(choices, &Identity::isHead, &PackedChoice::identity));
        // transformers takes the first group that names experts for all of them, and else the first with a class.
        std::ranges::stable_partition(m_groups, [](const ConfigGroup& group) { return !group.expertHolders.empty(); });
    }

    QJsonObject settings() const {
        const auto usual = std::ranges::max_element(m_groups, {}, [](const ConfigGroup& group) {
            return std::pair(!group.isOfEmbeddings, group.modules.size());
        });
        QJsonObject groups;
        QSet<QString> formats;
        for (const ConfigGroup& group : m_groups) {
            const PackScheme& scheme = packSchemeOf(group.scheme);
            formats << displayText(scheme.format);
            groups["group_" + QString::number(groups.size())] =
                QJsonObject{{"targets", targetsOf(group, &group == &*usual && !group.isOfEmbeddings)},
                            {"format", displayText(scheme.format)},
                            {"weights", numbersOf(scheme)},
                            {"input_activations", group.isOfEmbeddings ? QJsonValue() : inputsOf(scheme)},
                            {"output_activations", QJsonValue::Null}};
        }
        return {{"quant_method", "compressed-tensors"},
                {"quantization_status", "compressed"},
                {"format", formats.size() == 1 ? *formats.begin() : QString("mixed-precision")},
                {"config_groups", groups},
                {"ignore", ignoreList()},
                {"kv_cache_scheme", QJsonValue::Null}};
    }

private:
    Spellings spellingsOf(std::string_view path) const {
        Spellings spellings{std::string(path)};
        std::ranges::move(m_modules.of(path).otherPaths, std::back_inserter(spellings));
        if (std::string loaded = m_paths.of(path); spellings.size() == 1 && loaded != path)
            spellings.push_back(std::move(loaded));
        return spellings;
    }

    void add(const PackedChoice& choice, std::string_view holder) {
        const std::string_view path = holder.empty() ? parentOf(choice.tensor->name) : holder;
        const bool isEmbedding =
            choice.identity.isTokenEmbeddings() || m_modules.of(path).kind == anatomy::ModuleClass::Embedding;
        Spellings spellings = spellingsOf(path);
        if (!choice.scheme) {
            // Whatever a stack is called, vLLM has it in a module of this name.
            if (choice.tensor->data.shape.size() == 3 && holder.empty() && choice.identity.layer >= 0)
                spellings.push_back(movedPath("experts", {}, parentOf(path)));
            if (!isEmbedding)
                m_kept.push_back(std::move(spellings));
            return;
        }
        auto group = std::ranges::find_if(m_groups, [&](const ConfigGroup& each) {
            return each.scheme == choice.scheme && each.isOfEmbeddings == isEmbedding;
        });
        if (group == m_groups.end())
            group = m_groups.insert(group, {choice.scheme, isEmbedding});
        if (choice.identity.isHead())
            group->heads.push_back(spellings);
        (holder.empty() ? group->modules : group->expertHolders).push_back(std::move(spellings));
    }

    /// A tied head is a Linear with no tensor to its name.
    void addTiedHeads(bool storesHead) {
        const std::string_view name = anatomy::classIn(m_config);
        const bool isBare =
            name.ends_with("Model") && !name.contains("LM") && !name.contains("MT") && !name.contains("Chat");
        if (isBare || name.contains("Classification") || (storesHead && !m_modules.isListed()))
            return;
        std::set<std::string> stored;
        for (const std::vector<Spellings>& modules : {m_kept, packedOutside(nullptr)}) {
            for (const std::string& path : modules | std::views::join)
                stored.insert(anatomy::withoutModelSteps(path));
        }
        for (const std::string_view head :
             m_modules.isListed() ? m_modules.heads() : std::vector<std::string_view>{"lm_head"}) {
            if (!stored.contains(std::string(head)))
                m_kept.push_back({std::string(head)});
        }
    }

    std::vector<Spellings> packedOutside(const ConfigGroup* excepted) const {
        std::vector<Spellings> modules;
        for (const ConfigGroup& group : m_groups) {
            if (&group == excepted)
                continue;
            std::ranges::copy(group.modules, std::back_inserter(modules));
            std::ranges::copy(group.expertHolders, std::back_inserter(modules));
        }
        return modules;
    }

    /// Older loaders refuse a Linear that is neither a target nor ignored, so one group takes the class.
    QJsonArray targetsOf(const ConfigGroup& group, bool isUsual) const {
        const std::vector<Spellings> others = packedOutside(&group);
        QJsonArray targets;
        if (isUsual)
            targets.append("Linear");
        appendTo(targets, patternsFor(isUsual ? group.heads : group.modules, others, Coverage::Modules));
        if (m_groups.size() > 1)
            appendTo(targets, patternsFor(group.expertHolders, others, Coverage::WithContents));
        return targets;
    }

    QJsonArray ignoreList() const {
        const std::vector<Spellings> packed = packedOutside(nullptr);
        std::vector<Spellings> kept = outermostOf(m_kept, packed);
        QJsonArray list;
        // This one has the same name everywhere, and people look for it.
        if (const Spellings head{"lm_head"}; std::ranges::count(m_kept, head) > 0 && std::erase(kept, head) > 0)
            list.append("lm_head");
        appendTo(list, patternsFor(kept, packed, Coverage::WithContents));
        return list;
    }

    Json m_config;
    LoadedPaths m_paths;
    anatomy::LoadedModules m_modules;
    std::vector<ConfigGroup> m_groups;
    std::vector<Spellings> m_kept;
};

} // namespace

void writePackedConfig(Model& model, const std::vector<PackedChoice>& choices) {
    const Json root = model.config->root();
    QString text = QString::fromUtf8(QJsonDocument(ConfigWriter(root, choices).settings()).toJson().trimmed());
    // Qt indents by four, and transformers by two.
    static const QRegularExpression indentation(R"((?m)^( +)\1)");
    text.replace(indentation, "\\1");
    model.config = withValueAt(*model.config, findPlace(root, "quantization_config"), text.toStdString());
    std::ranges::find(model.companions, QString("config.json"), &Companion::name)->edited = model.config;
}

} // namespace ws
