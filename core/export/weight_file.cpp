#include "core/export/destination.h"

#include "core/edit/cast/voice.h"
#include "core/formats/detect.h"
#include "core/formats/open.h"
#include "core/formats/safetensors/weight_sets.h"
#include "core/formats/shard_names.h"

#include <QFileInfo>

// A weight file belongs with the config and the index beside it. They are written together, or the export is refused.
namespace ws {
namespace {

bool holdsText(const InputFile& file, const std::string& text) {
    return file.size() == text.size() && file.readUpTo(0, text.size()) == text;
}

/// Whether `folder` has the file that the companion was read from, or a copy of it.
bool hasOriginal(const Folder& folder, const Companion& companion) {
    if (!companion.file || !folder.has(companion.name))
        return false;
    const FilePtr there = folder.open(companion.name);
    return companion.file->isAt(there->path()) ||
           (there->size() == companion.file->size() && holdsText(*companion.file, there->readUpTo(0, there->size())));
}

/// Whether a loader that is given the folder would read the result with the config there.
bool joinsModelFolder(const ExportPlan& plan, const Folder& folder) {
    if (plan.model.format != Format::Safetensors || !std::ranges::any_of(folder.files(), isConfigName))
        return false;
    const bool isOwnFile = plan.model.isFolder && plan.model.folder == plan.folder && plan.replaces &&
                           plan.model.files().contains(plan.path);
    return isOwnFile || safetensors::WeightSet{.key = modelNameOf(fileNameOf(plan.path))}.hasStandardName();
}

std::map<std::string, Shape> storedShapesOf(const Model& model) {
    std::map<std::string, Shape> shapes;
    for (const TensorPtr& tensor : model.tensors) {
        for (const TensorPtr& part : tensor->packing ? tensor->packing->parts : std::vector{tensor})
            shapes[part->name] = part->data.shape;
    }
    return shapes;
}

/// A config that is not the result's own fits it as well as it fitted old weights of the same names and shapes.
void verifyForeignConfig(ExportPlan& plan, const FolderPtr& folder, const QStringList& oldWeights) {
    const auto old = attempt([&] { return openModel(folder, oldWeights.value(0), Unreadable::Refuse); });
    if (oldWeights.isEmpty() || !old || !old->isComplete())
        plan.notices << msg("Loaders will read the result with the config that is in %1. It is not known whether that "
                            "fits.",
                            plan.folder);
    else if (storedShapesOf(*old) != storedShapesOf(plan.model))
        fail("The config in %1 describes other tensors than the result has, and loaders would read the two together. "
             "Export to the folder itself to replace both, or choose another name.",
             plan.folder);
}

/// Keeps the companions that an edit has changed, as the weights need them.
void joinModelFolder(ExportPlan& plan, const FolderPtr& folder, const QStringList& oldWeights) {
    std::vector<Companion> together;
    bool hasOwnConfig = false;
    for (const Companion& file : plan.model.companions) {
        if (!file.newText() && !isConfigName(file.name))
            continue;
        const bool isThere = pathIsTaken(folder->pathOf(file.name));
        const bool isUpToDate = isThere && file.newText() && holdsText(*folder->open(file.name), *file.newText());
        const bool isOwn = isUpToDate || hasOriginal(*folder, file);
        hasOwnConfig = hasOwnConfig || (isOwn && isConfigName(file.name) && !file.name.contains('/'));
        if (file.newText() && isThere && !isOwn)
            fail("The changes also reach %1, and the one in %2 is not this model's. Export to the folder itself to "
                 "replace it, or choose another name.",
                 file.name, plan.folder);
        if (file.newText() && !isUpToDate)
            together.push_back(file);
    }
    if (!hasOwnConfig)
        verifyForeignConfig(plan, folder, oldWeights);
    // Unpacking drops these, and one that stayed would have loaders look for scales.
    for (const char* name : {"hf_quant_config.json", "quantize_config.json", "quant_config.json"}) {
        if (hasOwnConfig && folder->has(name) && !plan.model.findCompanion(name))
            supersede(plan, name);
    }
    plan.model.companions = std::move(together);
}

/// When several files change, the config steps aside meanwhile, and so is written again as it is.
void takeConfigAlong(ExportPlan& plan, const Folder& folder) {
    for (const QString& name : folder.files()) {
        if (isConfigName(name) && !plan.model.findCompanion(name)) {
            plan.model.companions.push_back({.name = name, .file = folder.open(name)});
            supersede(plan, name);
        }
    }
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

/// One file cannot stand in for a shard of a set. An index that lists only this file is written anew.
void placeAmongShards(ExportPlan& plan, const Folder& folder) {
    const QString name = fileNameOf(plan.path);
    QStringList set;
    if (plan.model.format == Format::Safetensors) {
        const auto found = attempt([&] { return safetensors::setContaining(folder, name); });
        if (found && found->index && found->files.size() == 1)
            plan.model.indexes.push_back({found->indexName, {}, found->index});
        set = found ? found->files : QStringList();
    } else if (const auto shard = ShardName::parse(name)) {
        set = folder.files();
        set.removeIf([&](const QString& other) {
            const auto sibling = ShardName::parse(other);
            return !sibling || shard->sibling(sibling->number) != other;
        });
    }
    if (std::ranges::any_of(set, [&](const QString& other) { return other != name && folder.has(other); }))
        fail("%1 is one shard of a set, whose others would not fit the result. Choose another name.", plan.path);
}

/// voice.json speaks of the only model in its folder, and has the last word on whether that is a delta.
void verifyVoiceInfo(const ExportPlan& plan, const Folder& folder) {
    QStringList others = folder.filesMatching({"*.gguf", "*.safetensors", "*.npy"});
    others.removeIf([&](const QString& name) { return plan.superseded.contains(name); });
    // An npy file has no other way to say that it is one.
    if (!others.isEmpty() || !folder.has("voice.json") || isDelta(plan.model) || plan.model.format == Format::Npy)
        return;
    const JsonPtr info = attempt([&] { return readJsonFile(*folder.open("voice.json")); }).value_or(nullptr);
    if (info && isDelta(Model{.voiceInfo = info}))
        fail("%1 says that the voice beside it is a delta, and the result is none. Choose another place.",
             folder.pathOf("voice.json"));
}

void askAboutOldFiles(ExportPlan& plan, const QString& typedName) {
    const QString path = plan.folder + '/' + typedName;
    QStringList others = plan.superseded.values();
    others.sort();
    const bool replacesNamed = others.removeAll(typedName) > 0;
    const auto isInput = [&](const FilePtr& file) { return file->isAt(path); };
    QString text = !replacesNamed ? msg("%1 holds files that belong with %2. Replace them?", plan.folder, typedName)
                   : QFileInfo(path).isSymLink()
                       ? msg("%1 is a link. Replace the link, and leave what it points to as it is?", path)
                   : std::ranges::any_of(plan.model.inputs, isInput)
                       ? msg("%1 is an input of this export. Replace it with the result?", path)
                       : msg("%1 already exists. Replace it?", path);
    if (plan.model.pendingProjector() && others.size() == 1 && others.front().startsWith("mmproj-"))
        text = replacesNamed ? msg("%1 is replaced too. %2", others.front(), text)
                             : msg("%1/%2 already exists. Replace it?", plan.folder, others.front());
    else if (!others.isEmpty())
        text = msg("These files are replaced or removed, so that they fit the result: %1. %2", formatList(others, 16),
                   text);
    if (!plan.superseded.isEmpty())
        plan.questions.push_back({Question::Kind::OutputExists, text});
    if (!replacesNamed && pathIsTaken(path))
        plan.notices << msg("%1 stays as it is, and is not the result.", path);
}

} // namespace

void planAmongFiles(ExportPlan& plan, const QString& typedName) {
    const FolderPtr folder = Folder::onDisk(plan.folder);
    plan.replaces = pathIsTaken(plan.path);
    if (plan.layout == ExportPlan::Layout::File)
        placeAmongShards(plan, *folder);
    const QStringList rivals = rivalWeightsOf(plan);
    const bool isInModelFolder = joinsModelFolder(plan, *folder);
    if (isInModelFolder)
        joinModelFolder(plan, folder, plan.replaces ? QStringList{fileNameOf(plan.path)} : rivals);
    else
        leaveCompanions(plan);
    const QStringList written = namesWrittenBy(plan);
    for (const QString& name : rivals + written)
        supersede(plan, name);
    verifyVoiceInfo(plan, *folder);
    askAboutOldFiles(plan, typedName);
    if (isInModelFolder && !plan.superseded.isEmpty() && plan.found.size() > 1)
        takeConfigAlong(plan, *folder);
}

} // namespace ws
