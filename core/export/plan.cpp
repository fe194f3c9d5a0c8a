#include "core/export/export.h"

#include "core/base/limits.h"
#include "core/edit/tensor_edits.h"
#include "core/formats/gguf/gguf.h"
#include "core/formats/gguf/split.h"
#include "core/formats/npy/npy.h"
#include "core/formats/safetensors/companions.h"
#include "core/formats/safetensors/folder.h"
#include "core/formats/safetensors/safetensors.h"
#include "core/formats/safetensors/shard_index.h"
#include "core/formats/shard_names.h"
#include "core/naming/facts.h"

#include <QDir>
#include <QRegularExpression>

namespace ws {
namespace {

using Layout = ExportPlan::Layout;

/// Files that describe the weights beside them, and would describe new ones wrongly.
constexpr std::string_view describingFiles =
    "config.json generation_config.json hf_quant_config.json quantize_config.json quant_config.json "
    "model_index.json voice.json tokenizer.json "
    "tokenizer.model tokenizer_config.json special_tokens_map.json added_tokens.json vocab.json vocab.txt merges.txt "
    "chat_template.json chat_template.jinja preprocessor_config.json processor_config.json";

bool isInput(const Model& model, const QString& path) {
    return std::ranges::any_of(model.inputs, [&](const FilePtr& file) { return file->isAt(path); });
}

/// The format of a file at `path`, or nothing for a folder.
std::optional<Format> chooseFormat(const Model& model, const QString& typedPath, bool isWhole) {
    const bool meansFolder = typedPath.endsWith('/') || QFileInfo(typedPath).isDir();
    if (const auto format = formatOfPath(typedPath); format && !meansFolder)
        return format;
    if (!meansFolder && model.shards.size() == 1 && isInput(model, typedPath))
        return model.format;
    // A folder's name may have dots in it, but one that ends like a weight file is a slip.
    static const QRegularExpression slip(R"(\.(safe\w*|gg\w+|np\w|bin|pth?|ckpt|onnx)$)",
                                         QRegularExpression::CaseInsensitiveOption);
    const bool couldBeFolder = (model.isFolder || model.shards.size() > 1) && !slip.match(typedPath).hasMatch();
    if (model.format == Format::Safetensors && isWhole && (meansFolder || couldBeFolder))
        return std::nullopt;
    fail(meansFolder ? "%1 is a folder, but the result is a file. Give a name that ends in .gguf, .safetensors or .npy."
                     : "The name %1 does not say which format to write. End it in .gguf, .safetensors or .npy.",
         typedPath);
}

void planFile(ExportPlan& plan) {
    const QFileInfo output(plan.path);
    if (output.exists() && !output.isFile())
        fail("%1 is not a regular file, so it cannot be replaced.", plan.path);
    if (const auto shard = ShardName::parse(output.fileName());
        shard && shard->count > limits::shards && plan.model.format == Format::Safetensors)
        fail("The name %1 claims %2 shards, past the limit of %3, so the result would not open. Choose another name.",
             output.fileName(), shard->count, limits::shards);
    plan.model.shards.front().name = output.fileName();
    plan.model.indexes.clear();
    plan.replaces = pathIsTaken(plan.path);
    if (!plan.replaces)
        return;
    const char* text = output.isSymLink() ? "%1 is a link. Replace the link, and leave what it points to as it is?"
                       : isInput(plan.model, plan.path) ? "%1 is an input of this export. Replace it with the result?"
                                                        : "%1 already exists. Replace it?";
    plan.questions.push_back({Question::Kind::OutputExists, msg(text, plan.path)});
}

void planLooseShards(ExportPlan& plan) {
    Model& model = plan.model;
    const ShardName names{.prefix = modelNameOf(fileNameOf(plan.path)),
                          .count = model.shards.size(),
                          .suffix = '.' + formatName(model.format)};
    for (size_t shard = 0; shard < model.shards.size(); ++shard)
        model.shards[shard].name = names.sibling(shard + 1);
    for (ShardIndex& index : model.indexes)
        index.name = names.prefix + ".safetensors.index.json";
    plan.path = plan.folder + '/' + model.shards.front().name;

    for (const QString& name : QDir(plan.folder).entryList(QDir::AllEntries | QDir::Hidden | QDir::System)) {
        const auto shard = ShardName::parse(name);
        const bool isOfSet = shard ? shard->prefix == names.prefix && shard->suffix == names.suffix
                                   : !model.indexes.empty() && name == model.indexes.front().name;
        if (isOfSet)
            fail("%1 already exists in %2. A set of shards cannot be replaced in one step, so choose another name, or "
                 "remove the old set first.",
                 name, plan.folder);
    }
    plan.notices << msg("The result is %1 shards, from %2 on.", names.count, model.shards.front().name);
}

QSet<QString> filesReplacedBy(const Model& model, const QString& folder) {
    QSet<QString> names;
    Model old{.folder = folder, .source = Folder::onDisk(folder), .shards = {}};
    for (const QString& name : safetensors::weightsReplacedBy(model, *old.source)) {
        names << name;
        old.shards.push_back({.name = name});
    }
    if (!names.isEmpty())
        safetensors::readCompanions(old);
    for (const Companion& companion : old.companions) {
        if (hasWord(describingFiles, fileNameOf(companion.name).toStdString()))
            names << companion.name;
    }
    return names;
}

void planFolder(ExportPlan& plan) {
    plan.folder = plan.path;
    plan.replaces = pathIsTaken(plan.path);
    if (!plan.model.otherWeights.isEmpty())
        plan.notices << msg("Other variants and formats in the source folder are not exported: %1.",
                            formatList(plan.model.otherWeights));
    if (!plan.replaces)
        return;
    if (!QFileInfo(plan.path).isDir())
        fail("%1 is not a folder, but the result is one. Choose another name.", plan.path);
    plan.superseded = filesReplacedBy(plan.model, plan.path);
    // Whoever gives a folder for one loose file means to put it there, not in the place of a model.
    if (!plan.superseded.isEmpty() && !plan.model.isFolder && plan.model.shards.size() == 1)
        fail("%1 holds a model, and the result is a single file. Give a name that ends in .safetensors.", plan.path);
}

/// Says which files of the old folder go, and which weights stay behind in it.
void askAboutOldFolder(ExportPlan& plan) {
    const QDir old(plan.path);
    if (!plan.replaces || old.isEmpty(QDir::AllEntries | QDir::Hidden | QDir::System | QDir::NoDotAndDotDot))
        return;
    if (QFileInfo(plan.path).isSymLink()) {
        plan.questions.push_back(
            {Question::Kind::OutputExists, msg("%1 is a link to a folder. Replace the link with a folder of its own, "
                                               "and leave what it points to as it is?",
                                               plan.path)});
        return;
    }
    QStringList going = plan.superseded.values();
    for (const ExportPlan::File& file : plan.files)
        going << file.name;
    going.removeIf([&](const QString& name) { return !pathIsTaken(old.filePath(name)); });
    going.removeDuplicates();
    going.sort();
    plan.questions.push_back({Question::Kind::OutputExists,
                              going.isEmpty()
                                  ? msg("The folder %1 already exists. Add the model to the files in it?", plan.path)
                                  : msg("The folder %1 already exists. These files are replaced or removed, and the "
                                        "others stay: %2. Go ahead?",
                                        plan.path, formatList(going, 16))});

    QStringList staying =
        old.entryList({"*.safetensors", "pytorch_model*.bin", "*.h5", "*.msgpack", "*.onnx"}, QDir::Files);
    staying.removeIf([&](const QString& name) { return going.contains(name); });
    if (!staying.isEmpty())
        plan.notices << msg("Other weights stay in the folder, unchanged: %1.", formatList(staying));
}

void layOutFiles(ExportPlan& plan) {
    Model& model = plan.model;
    if (model.format == Format::Gguf)
        gguf::updateSplitKeys(model);
    std::vector<std::vector<TensorPtr>> byShard(model.shards.size());
    for (const TensorPtr& tensor : model.tensors)
        byShard[tensor->shard].push_back(tensor);

    // Loose shards are published from the back, so an index comes before them here.
    for (const ShardIndex& index : model.indexes)
        plan.files.push_back({index.name, FileImage::ofText(safetensors::indexText(model, index))});
    for (size_t position = 0; position < model.shards.size(); ++position) {
        const Shard& shard = model.shards[position];
        plan.files.push_back({shard.name, model.format == Format::Gguf
                                              ? gguf::layOut(model.ggufVersion, shard.metadata, byShard[position])
                                          : model.format == Format::Npy
                                              ? npy::layOut(*model.tensors.front())
                                              : safetensors::layOut(shard, byShard[position])});
    }
    for (const Companion& companion : model.companions) {
        plan.files.push_back({companion.name, companion.newText() ? FileImage::ofText(*companion.newText())
                                                                  : FileImage::ofFile(companion.file)});
        if (companion.file)
            model.inputs.push_back(companion.file);
    }
    for (const ExportPlan::File& file : plan.files)
        plan.bytes = checkedAdd(plan.bytes, file.image.size);
}

void leaveCompanions(ExportPlan& plan) {
    const auto edited =
        std::ranges::find_if(plan.model.companions, [](const Companion& file) { return file.newText() != nullptr; });
    if (edited != plan.model.companions.end())
        plan.notices << msg(
            "The changes also reach %1, which a single file leaves behind. Export to a folder to get it.",
            edited->name);
    else if (!plan.model.companions.empty())
        plan.notices << msg("Only the weights are written. Export to a folder to get the config and tokenizer too.");
    plan.model.companions.clear();
}

} // namespace

QStringList ExportPlan::paths() const {
    QStringList paths;
    for (const File& file : files)
        paths << folder + '/' + file.name;
    return paths;
}

std::optional<Format> formatOfPath(const QString& path) {
    for (const Format format : {Format::Gguf, Format::Safetensors, Format::Npy}) {
        if (path.endsWith('.' + formatName(format), Qt::CaseInsensitive))
            return format;
    }
    return std::nullopt;
}

ExportPlan planExport(const Model& model, const QString& path, const Conversion& conversion) {
    if (path.isEmpty())
        fail("The path of the output is empty.");
    model.verifyUnchanged();
    const std::optional<Format> format = chooseFormat(model, path, conversion.tensors.empty());
    ExportPlan plan{.path = absolutePath(path)};
    plan.folder = QFileInfo(plan.path).absolutePath();
    const QString parent = plan.folder;
    plan.model = convertModel(model, format.value_or(Format::Safetensors), conversion, plan.notices);

    if (!format) {
        plan.layout = Layout::Folder;
        planFolder(plan);
    } else {
        leaveCompanions(plan);
        // A pipeline in one file keeps its components in its tensors' names.
        if (!plan.model.shards.front().component.empty())
            mergeShards(plan.model);
        plan.layout = plan.model.shards.size() > 1 ? Layout::LooseShards : Layout::File;
        if (plan.layout == Layout::File)
            planFile(plan);
        else
            planLooseShards(plan);
    }
    layOutFiles(plan);
    if (plan.layout == Layout::Folder)
        askAboutOldFolder(plan);
    if (plan.layout == Layout::Folder && conversion.type && model.config)
        plan.notices << msg("config.json keeps its dtype, which still decides how transformers loads the weights.");
    if (plan.model.format == Format::Gguf)
        plan.notices += gguf::llamaCppObjections(plan.model);
    plan.notices.removeDuplicates();
    verifyWritable(parent, plan.bytes);
    return plan;
}

QString runCommand(const ExportPlan& plan) {
    const Model& model = plan.model;
    const bool isRunnable = model.format == Format::Gguf && model.metadata().find("tokenizer.ggml.model") &&
                            model.find("token_embd.weight") && !model.metadata().find(originKey) &&
                            gguf::llamaCppObjections(model).isEmpty();
    return isRunnable ? "llama-server -m " + shellQuote(plan.path) : QString();
}

} // namespace ws
