#include "core/formats/adapter/peft_settings.h"

#include <cmath>

namespace ws::adapter {
namespace {

/// Those that are followed here, and those that only steered the training.
constexpr std::string_view understoodFields =
    "peft_type peft_version task_type auto_mapping base_model_name_or_path revision inference_mode r lora_alpha "
    "lora_dropout target_modules exclude_modules target_parameters layers_to_transform layers_pattern rank_pattern "
    "alpha_pattern fan_in_fan_out bias lora_bias use_rslora use_dora modules_to_save init_lora_weights "
    "trainable_token_indices token_indices init_weights ensure_weight_tying megatron_core qalora_group_size "
    "runtime_config eva_config corda_config astra_config lora_ga_config loftq_config velora_config merge_weights";

using Wording = std::pair<std::string_view, const char*>;

constexpr auto unmergeable = std::to_array<Wording>({
    {"alora_invocation_tokens",
     "It is an aLoRA, which acts only from its trigger tokens on. No fused weight can do that"},
    {"layer_replication", "It repeats layers of its base, which makes another model of it"},
    {"use_qalora", "It is a QALoRA, whose factors take pooled inputs"},
    {"use_bdlora", "It is a BD-LoRA, whose factors are stored in blocks"},
    {"arrow_config", "It uses Arrow, which chooses among several adapters for each token"},
    {"kasa_config", "It is a KaSA, which truncates the weights of its base"},
});

constexpr auto baseChangers = std::to_array<Wording>({{"pissa", "PiSSA"},
                                                      {"olora", "OLoRA"},
                                                      {"loftq", "LoftQ"},
                                                      {"corda", "CorDA"},
                                                      {"astra", "Astra"},
                                                      {"lora_ga", "LoRA-GA"}});

constexpr auto otherMethods = std::to_array<Wording>({{"LOHA", "LoHa"}, {"LOKR", "LoKr"}, {"ADALORA", "AdaLoRA"}});

bool isSwitchedOn(Json value) {
    return value.boolean() == true || value.number().value_or(0) != 0 || !value.children().empty() ||
           (!value.string().empty() && value.string() != "none");
}

bool endsInSteps(std::string_view path, std::string_view tail) {
    return path == tail || (path.ends_with(tail) && path[path.size() - tail.size() - 1] == '.');
}

} // namespace

PeftSettings::PeftSettings(Json root, std::string prefix)
    : m_root(root),
      m_prefix(std::move(prefix)),
      m_ranks(patternsIn("rank_pattern")),
      m_alphas(patternsIn("alpha_pattern")) {}

bool PeftSettings::isOn(std::string_view key) const {
    return isSwitchedOn((*this)[key]);
}

PeftSettings::Patterns PeftSettings::patternsIn(std::string_view key) const {
    Patterns patterns;
    for (const Json entry : (*this)[key].children())
        patterns.emplace_back(BoundedRegex(R"(^(.*\.)?()" + QString::fromUtf8(entry.key()) + ")$"), entry);
    return patterns;
}

Json PeftSettings::settingFor(std::string_view path, const Patterns& patterns, std::string_view key) const {
    const QString text = QString::fromUtf8(path.substr(m_prefix.size()));
    for (const auto& [pattern, value] : patterns) {
        const std::optional<bool> matches = pattern.tryOn(text, BoundedRegex::Anchor::AtStart);
        if (!matches)
            fail("it cannot be told whether the config’s pattern \"%1\" matches", value.key());
        if (*matches)
            return value;
    }
    return (*this)[key];
}

uint64_t PeftSettings::rankOf(std::string_view path) const {
    constexpr uint64_t usual = 8;
    const Json rank = settingFor(path, m_ranks, "r");
    if (rank.exists() && rank.count().value_or(0) == 0)
        fail("the config’s rank, %1, is no positive whole number", rank.raw());
    return rank.count().value_or(usual);
}

double PeftSettings::scaleOf(std::string_view path) const {
    constexpr double usual = 8;
    const Json alpha = settingFor(path, m_alphas, "lora_alpha");
    if (alpha.exists() && !std::isfinite(static_cast<float>(alpha.number().value_or(NAN))))
        fail("the config’s alpha, %1, is no finite number", alpha.raw());
    const auto rank = static_cast<double>(rankOf(path));
    return alpha.number().value_or(usual) / (isOn("use_rslora") ? std::sqrt(rank) : rank);
}

std::vector<uint64_t> PeftSettings::tokenIdsOf(std::string_view path) const {
    Json list = (*this)[isOn("token_indices") ? "token_indices" : "trainable_token_indices"];
    if (list.isObject()) {
        const std::vector<Json> lists = list.children();
        const auto own = std::ranges::find_if(lists, [&](Json each) { return endsInSteps(path, each.key()); });
        // A tied head has a copy of the embeddings' rows.
        list = own != lists.end() ? *own : lists.size() == 1 ? lists.front() : Json();
    }
    std::vector<uint64_t> ids;
    for (const Json id : list.children()) {
        const std::optional<uint64_t> number = id.count();
        if (!number || *number > std::numeric_limits<uint32_t>::max())
            fail("the config’s trainable token %1 is no token id", id.raw());
        ids.push_back(*number);
    }
    return ids;
}

std::vector<std::string> PeftSettings::parametersOf(std::string_view path) const {
    static const std::vector<std::string_view> order = split("gate_up_proj gate_proj up_proj down_proj", ' ');
    std::vector<std::string> names;
    for (const Json target : (*this)["target_parameters"].children()) {
        const std::string name(target.string().substr(target.string().rfind('.') + 1));
        if (endsInSteps(std::string(path) + '.' + name, target.string()) && std::ranges::count(names, name) == 0)
            names.push_back(name);
    }
    // A module that has a plain weight, such as a router, has none of the experts' parameters.
    if (std::ranges::count(names, "weight") > 0)
        return {"weight"};
    const auto placeOf = [](const std::string& name) { return std::ranges::find(order, name); };
    std::ranges::sort(names, {}, placeOf);
    if (names.size() > 1 && placeOf(names.back()) == order.end())
        fail("several parameters of one module are targeted, and their order in it is not known");
    return names;
}

void PeftSettings::describeInitialisation(Adapter& adapter) const {
    const std::string way = displayText((*this)["init_lora_weights"].string()).toLower().toStdString();
    const auto* changer = std::ranges::find_if(baseChangers, [&](const Wording& each) {
        return way.starts_with(each.first) || (each.first == "loftq" && isOn("loftq_config"));
    });
    if (changer != baseChangers.end())
        adapter.changedBase = msg("It was initialised by %1, which changed the weights of its base. It fits only those "
                                  "changed weights, and added to the original ones it gives a wrong model.",
                                  changer->second);
    else if (!way.empty() && !hasWord("gaussian eva orthogonal mica nora", way))
        adapter.doubts << msg("Its init_lora_weights is \"%1\", and it is not known whether that changed its base.",
                              way);
}

void PeftSettings::describe(Adapter& adapter) const {
    adapter.base = displayText((*this)["base_model_name_or_path"].string());
    adapter.baseClass = (*this)["auto_mapping"]["base_model_class"].string();
    if (const std::string_view type = (*this)["peft_type"].string();
        !type.empty() && !hasWord("LORA TRAINABLE_TOKENS", type)) {
        const auto* known = std::ranges::find(otherMethods, type, &Wording::first);
        adapter.method = displayText(known == otherMethods.end() ? type : known->second);
        adapter.refusals << msg("Its method is %1, and only LoRA and DoRA can be fused.", adapter.method);
        return;
    }
    if (isOn("use_rslora"))
        adapter.method = "rsLoRA";
    describeInitialisation(adapter);
    for (const Json field : m_root.children()) {
        if (!field.key().starts_with(m_prefix) || !isSwitchedOn(field))
            continue;
        const std::string_view key = field.key().substr(m_prefix.size());
        if (const auto* refused = std::ranges::find(unmergeable, key, &Wording::first); refused != unmergeable.end())
            adapter.refusals << msg("%1 (%2).", msg(refused->second), key);
        else if (!hasWord(understoodFields, key))
            adapter.doubts << msg("Its config switches on \"%1\", and it is not known what that does.", key);
        else if ((key.starts_with("use_") && !field.boolean()) ||
                 (hasWord("rank_pattern alpha_pattern", key) && !field.isObject()))
            adapter.refusals << msg("The \"%1\" in its config is not of the kind that PEFT writes.", key);
    }
}

} // namespace ws::adapter
