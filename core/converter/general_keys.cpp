#include "core/converter/general_keys.h"

#include "core/analysis/file_label.h"

#include <QRegularExpression>

#include <yaml-cpp/yaml.h>

namespace ws::converter {
namespace {

/// A card may give one word in place of a list.
std::vector<std::string> wordsIn(const YAML::Node& card, std::initializer_list<const char*> fields) {
    std::vector<std::string> words;
    for (const char* field : fields) {
        const YAML::Node value = card[field];
        if (value && value.IsScalar())
            words.push_back(value.Scalar());
        for (size_t index = 0; value && value.IsSequence() && index < value.size(); ++index) {
            if (value[index].IsScalar())
                words.push_back(value[index].Scalar());
        }
    }
    return words;
}

/// Repositories on the Hub, each as "organization/name".
void addRepositories(Metadata& keys, const std::string& list, const std::vector<std::string>& ids, const char* site) {
    if (!ids.empty())
        keys.set(list + ".count", Value::ofNumber(ValueType::U32, static_cast<uint32_t>(ids.size())));
    for (size_t index = 0; index < ids.size(); ++index) {
        const std::string prefix = list + '.' + std::to_string(index);
        const QStringList parts = QString::fromStdString(ids[index]).split('/');
        keys.setString(prefix + ".name", titleOf(parts.back()));
        // Anything else is a folder on the machine that trained the model.
        if (parts.size() != 2 || parts.front().isEmpty() || parts.front().startsWith('.'))
            continue;
        keys.setString(prefix + ".organization", titleOf(parts.front()));
        keys.setString(prefix + ".repo_url", site + ids[index]);
    }
}

void addFromCard(Metadata& keys, const YAML::Node& card) {
    using Copied = std::pair<const char*, const char*>;
    for (const auto& [field, key] : {Copied{"license", "general.license"},
                                     {"license_name", "general.license.name"},
                                     {"license_link", "general.license.link"}}) {
        std::string text;
        for (const std::string& word : wordsIn(card, {field}))
            text.append(text.empty() ? "" : ",").append(word);
        if (!text.empty())
            keys.setString(key, text);
    }
    addRepositories(keys, "general.base_model", wordsIn(card, {"base_model"}), "https://huggingface.co/");
    addRepositories(keys, "general.dataset", wordsIn(card, {"datasets"}), "https://huggingface.co/datasets/");
    if (const auto tags = wordsIn(card, {"tags", "pipeline_tag"}); !tags.empty())
        keys.set("general.tags", Value::ofStrings(tags));
    if (const auto languages = wordsIn(card, {"languages", "language"}); !languages.empty())
        keys.set("general.languages", Value::ofStrings(languages));
}

/// "1.5B", or "8x7.2B" for the size of a model with one expert.
std::string sizeLabelOf(const Model& model) {
    uint64_t experts = 0;
    double size = 0;
    for (const TensorPtr& tensor : model.tensors) {
        const bool isStack = tensor->name.contains("_exps.") && tensor->data.shape.size() == 3;
        experts = isStack ? tensor->data.shape.front() : experts;
        size += static_cast<double>(tensor->data.elements()) / static_cast<double>(isStack ? experts : 1);
    }
    constexpr std::string_view units = "KMBT";
    size_t unit = 0;
    size /= 1000;
    while (size > 1000 && unit + 1 < units.size()) {
        size /= 1000;
        ++unit;
    }
    const QString number = QString::number(size, 'f', size < 0.5 ? 2 : size < 9.5 ? 1 : 0);
    return (experts > 0 ? std::to_string(experts) + 'x' : "") + number.toStdString() + units[unit];
}

} // namespace

std::string titleOf(const QString& name) {
    static const QRegularExpression numbered(R"(^(v\d|\d))");
    QStringList words = QString(name).replace('-', ' ').split(' ', Qt::SkipEmptyParts);
    for (QString& word : words) {
        const bool isPlain = word.isLower() && !word.contains(numbered);
        for (qsizetype at = 0; isPlain && at < word.size(); ++at)
            word[at] = at == 0 || !word[at - 1].isLetter() ? word[at].toUpper() : word[at];
    }
    return words.join(' ').toStdString();
}

void addCardKeys(Metadata& keys, const FolderFiles& files, Remarks& remarks) {
    constexpr size_t longestHead = 1 << 16;
    const std::string readme = files.text("README.md");
    const size_t end = readme.find("\n---");
    if (!readme.starts_with("---") || end > longestHead)
        return;
    try {
        if (const YAML::Node card = YAML::Load(readme.substr(0, end)); card.IsMap())
            addFromCard(keys, card);
    } catch (const YAML::Exception& fault) {
        remarks.notices << msg("The head of README.md cannot be read (%1), so its licence and tags are left out.",
                               fault.msg);
    }
}

void addSamplingKeys(Metadata& keys, FolderFiles& files) {
    const Json generation = files.json("generation_config.json");
    if (const uint64_t count = generation["top_k"].count().value_or(largestSize); count <= INT32_MAX)
        keys.set("general.sampling.top_k", Value::ofNumber(ValueType::I32, static_cast<int32_t>(count)));
    using Copied = std::pair<const char*, const char*>;
    for (const auto& [field, key] : {Copied{"top_p", "general.sampling.top_p"},
                                     {"min_p", "general.sampling.min_p"},
                                     {"temperature", "general.sampling.temp"},
                                     {"repetition_penalty", "general.sampling.penalty_repeat"}}) {
        if (const std::optional<double> number = generation[field].number())
            keys.set(key, Value::ofNumber(ValueType::F32, static_cast<float>(*number)));
    }
}

void addLabels(Model& model) {
    model.metadata().setString("general.size_label", sizeLabelOf(model));
    const Type commonest = LabelledWeights::of(model, identifyAll(model, factsOf(model))).commonest();
    gguf::setFileType(model, gguf::fileTypeFor(commonest ? commonest : types::f32));
    model.metadata().set("general.quantization_version", Value::ofNumber(ValueType::U32, uint32_t{2}));
}

} // namespace ws::converter
