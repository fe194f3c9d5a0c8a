#include "core/formats/safetensors/companions.h"

#include "core/base/limits.h"
#include "core/formats/checks.h"
#include "core/formats/detect.h"
#include "core/formats/safetensors/shard_index.h"
#include "core/io/output_file.h"

#include <QRegularExpression>
#include <QSet>

namespace ws::safetensors {
namespace {

using enum Problem::Severity;

bool isWeightsName(const QString& name) {
    static const QRegularExpression weights(
        R"(\.(safetensors|gguf|bin|pt|pth|ckpt|h5|msgpack|ot|onnx|onnx_data|tflite|mlmodel|nemo)$|\.index(\.\w+)?\.json$)",
        QRegularExpression::CaseInsensitiveOption);
    return weights.match(name).hasMatch();
}

class Collector {
public:
    explicit Collector(Model& model) : m_model(model) {
        for (const Shard& shard : model.shards)
            m_own << shard.name;
        for (const ShardIndex& index : model.indexes) {
            m_own << index.name;
            // A shard that cannot be read is still the model's.
            for (const QString& name : index.json && !model.isComplete() ? shardsOf(*index.json) : QStringList())
                m_own << index.name.left(index.name.lastIndexOf('/') + 1) + name;
        }
        for (const QString& name : std::as_const(m_own))
            m_ownFolders << name.left(name.lastIndexOf('/') + 1);
    }

    void walk(const QString& prefix) {
        constexpr qsizetype deepest = 4;
        const FolderPtr folder = m_model.source->subfolder(prefix);
        const QStringList files = folder->files();
        const bool isAnotherModel =
            !prefix.isEmpty() && !m_ownFolders.contains(prefix) && std::ranges::any_of(files, isWeightsName);
        if (isAnotherModel || prefix.count('/') > deepest) {
            m_model.otherWeights << prefix;
            return;
        }
        for (const QString& file : files) {
            if (isFull() || m_own.contains(prefix + file) || file == ".git" || isPartialPath('/' + file) ||
                !folder->has(file))
                continue;
            if (isWeightsName(file))
                m_model.otherWeights << prefix + file;
            else
                add(prefix + file);
        }
        for (const QString& inner : folder->folders()) {
            if (!isFull())
                walk(prefix + inner + '/');
        }
    }

    bool isFull() const { return m_model.companions.size() >= limits::companionFiles; }

private:
    void add(const QString& name) {
        if (const auto file = attempt([&] { return m_model.source->open(name); }))
            m_model.companions.push_back({.name = name, .file = *file});
        else
            report(m_model, Damage, file.error().message());
    }

    Model& m_model;
    QSet<QString> m_own;
    QSet<QString> m_ownFolders;
};

} // namespace

const QStringList& describingNames() {
    static const QStringList names =
        QString("config.json adapter_config.json generation_config.json hf_quant_config.json quantize_config.json "
                "quant_config.json tokenizer.json tokenizer_config.json special_tokens_map.json added_tokens.json "
                "tokenizer.model spiece.model sentencepiece.bpe.model tekken.json vocab.json vocab.txt merges.txt "
                "normalizer.json chat_template.jinja chat_template.json preprocessor_config.json "
                "video_preprocessor_config.json processor_config.json")
            .split(' ');
    return names;
}

void noteOtherWeights(Model& model, const QStringList& names) {
    const QString start = msg("Other variants and formats in the folder are not part of this model:");
    std::erase_if(model.problems, [&](const Problem& problem) { return problem.text.startsWith(start); });
    if (!names.isEmpty())
        report(model, Note, msg("%1 %2.", start, formatList(names)));
}

void readCompanions(Model& model) {
    Collector collector(model);
    collector.walk({});
    if (collector.isFull())
        report(model, Damage,
               msg("The folder holds more than the limit of %1 other files. An export leaves the rest out.",
                   limits::companionFiles));
    noteOtherWeights(model, model.otherWeights);

    const Companion* config = model.findCompanion("config.json");
    if (!config)
        return;
    const auto json = attempt([&] { return readJsonFile(*config->file); });
    if (json && (*json)->root().isObject())
        model.config = *json;
    else
        report(model, Damage, json ? msg("config.json does not hold a JSON object.") : json.error().message());
}

} // namespace ws::safetensors
