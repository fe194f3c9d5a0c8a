#include "core/formats/safetensors/companions.h"

#include "core/base/limits.h"
#include "core/formats/checks.h"
#include "core/formats/detect.h"
#include "core/formats/safetensors/shard_index.h"

#include <QDir>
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
        const auto entries =
            QDir(m_model.folder + '/' + prefix)
                .entryInfoList(QDir::AllEntries | QDir::Hidden | QDir::NoDotAndDotDot, QDir::Name | QDir::DirsLast);
        const auto isWeights = [](const QFileInfo& entry) { return isWeightsName(entry.fileName()); };
        const bool isAnotherModel =
            !prefix.isEmpty() && !m_ownFolders.contains(prefix) && std::ranges::any_of(entries, isWeights);
        if (isAnotherModel || prefix.count('/') > deepest) {
            m_model.otherWeights << prefix;
            return;
        }
        for (const QFileInfo& entry : entries) {
            const QString name = prefix + entry.fileName();
            if (isFull() || m_own.contains(name) || entry.fileName() == ".git" || (entry.isDir() && entry.isHidden()))
                continue;
            if (entry.isDir())
                walk(name + '/');
            else if (isWeights(entry))
                m_model.otherWeights << name;
            else
                add(name);
        }
    }

    bool isFull() const { return m_model.companions.size() >= limits::companionFiles; }

private:
    void add(const QString& name) {
        if (const auto file = attempt([&] { return InputFile::open(m_model.folder + '/' + name); }))
            m_model.companions.push_back({.name = name, .file = *file});
        else
            report(m_model, Damage, file.error().message());
    }

    Model& m_model;
    QSet<QString> m_own;
    QSet<QString> m_ownFolders;
};

} // namespace

void readCompanions(Model& model) {
    Collector collector(model);
    collector.walk({});
    if (collector.isFull())
        report(model, Damage,
               msg("The folder holds more than the limit of %1 other files. An export leaves the rest out.",
                   limits::companionFiles));
    if (!model.otherWeights.isEmpty())
        report(model, Note,
               msg("Other variants and formats in the folder are not part of this model: %1.",
                   formatList(model.otherWeights)));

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
