#include "core/export/export.h"

#include "core/base/limits.h"
#include "core/edit/tensor_edits.h"
#include "core/export/destination.h"
#include "core/export/publish.h"
#include "core/formats/gguf/gguf.h"
#include "core/formats/gguf/split.h"
#include "core/formats/npy/npy.h"
#include "core/formats/packed/folding.h"
#include "core/formats/safetensors/safetensors.h"
#include "core/formats/safetensors/shard_index.h"
#include "core/formats/shard_names.h"
#include "core/formats/stores/places.h"
#include "core/io/stage.h"
#include "core/naming/facts.h"

#include <QDir>
#include <QRegularExpression>

namespace ws {
namespace {

using Layout = ExportPlan::Layout;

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
    if (model.packed && !model.config && isWhole)
        fail("ComfyUI reads one file. End the output’s name in .safetensors.");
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
    plan.notices << msg("The result is %1 shards. Open the first, %2.", names.count, model.shards.front().name);
}

void planProjector(ExportPlan& plan, const QString& typedName) {
    const QString name = "mmproj-" + typedName;
    if (const ModelPtr pending = plan.model.pendingProjector()) {
        auto projector = std::make_shared<Model>(*pending);
        projector->shards.front().name = name;
        projector->tensors = unfolded(projector->tensors);
        plan.projector = std::move(projector);
    } else if (plan.model.converted && pathIsTaken(plan.folder + '/' + name)) {
        plan.notices << msg("%1 stays as it is, and programs will take it for the result’s.", name);
    }
}

void planFolder(ExportPlan& plan) {
    plan.folder = plan.path;
    if (!plan.model.otherWeights.isEmpty())
        plan.notices << msg("Other variants and formats in the source folder are not exported: %1.",
                            formatList(plan.model.otherWeights));
    if (isAddress(plan.model.folder) && !plan.model.folder.startsWith("hf://"))
        plan.notices << msg("The server does not list its files. Those that loaders know by name come along, and any "
                            "others, such as a licence or custom code, are left out.");
    planIntoFolder(plan);
}

void layOutFiles(ExportPlan& plan) {
    Model& model = plan.model;
    if (model.format == Format::Gguf)
        gguf::updateSplitKeys(model);
    std::vector<std::vector<TensorPtr>> byShard(model.shards.size());
    for (const TensorPtr& tensor : model.tensors)
        byShard[tensor->shard].push_back(tensor);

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
    if (const ModelPtr& projector = plan.projector)
        plan.files.push_back({projector->shards.front().name,
                              gguf::layOut(projector->ggufVersion, projector->metadata(), projector->tensors)});
    for (const Companion& companion : model.companions) {
        plan.files.push_back({companion.name, companion.newText() ? FileImage::ofText(*companion.newText())
                                                                  : FileImage::ofFile(companion.file)});
        if (companion.file)
            model.inputs.push_back(companion.file);
    }
    for (const ExportPlan::File& file : plan.files)
        plan.bytes = checkedAdd(plan.bytes, file.image.size);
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
    ExportPlan plan;
    plan.path = absolutePath(path);
    plan.folder = QFileInfo(plan.path).absolutePath();
    if (stores::holdsBlobs(plan.folder))
        fail("The files in %1 are named by their contents, and several models may share one. Choose another place.",
             plan.folder);
    const std::optional<Format> format = chooseFormat(model, path, conversion.tensors.empty());
    plan.notices = undoInterruptedExports(plan.path);
    const Edit converted = convertModel(model, format.value_or(Format::Safetensors), conversion);
    plan.model = *converted.result;
    plan.model.tensors = unfolded(plan.model.tensors);
    plan.notices += (plan.model.packed ? plan.model.packed->warnings : QStringList()) + converted.notices;
    plan.erasures = converted.erasures;
    plan.questions = converted.questions;

    if (format && plan.model.packed && plan.model.config)
        fail(
            "Loaders need config.json to unpack these weights, so the result is a folder. Give it a name that does not "
            "end in .safetensors.");
    if (!format) {
        plan.layout = Layout::Folder;
        planFolder(plan);
    } else {
        const QString typedName = fileNameOf(plan.path);
        // A pipeline in one file keeps its components in its tensors' names.
        if (!plan.model.shards.front().component.empty())
            mergeShards(plan.model);
        plan.layout = plan.model.shards.size() > 1 ? Layout::LooseShards : Layout::File;
        if (plan.layout == Layout::File)
            planFile(plan);
        else
            planLooseShards(plan);
        planProjector(plan, typedName);
        planAmongFiles(plan, typedName);
    }
    layOutFiles(plan);
    if (plan.layout == Layout::Folder && conversion.type && model.config)
        plan.notices << msg("config.json keeps its dtype, and transformers converts the weights to that as it loads "
                            "them. To keep their new type, change dtype there too.");
    if (plan.model.format == Format::Gguf)
        plan.notices += gguf::llamaCppObjections(plan.model);
    plan.notices.removeDuplicates();
    verifyWritable(workingFolderOf(plan), plan.bytes);
    return plan;
}

} // namespace ws
