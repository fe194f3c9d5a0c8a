#include "core/export/destination.h"

#include "core/formats/detect.h"
#include "core/formats/safetensors/companions.h"
#include "core/formats/safetensors/folder.h"
#include "core/formats/safetensors/weight_sets.h"
#include "core/formats/shard_names.h"
#include "core/io/journal.h"

#include <QDir>

namespace ws {
namespace {

/// The subfolders that the result's weights go to, or that the pipeline in `folder` says are its own. Any other is
/// the user's, whatever it holds.
QStringList pipelineFoldersIn(const Folder& folder, const Model& result) {
    const JsonPtr index =
        folder.has("model_index.json")
            ? attempt([&] { return readJsonFile(*folder.open("model_index.json")); }).value_or(nullptr)
            : nullptr;
    QStringList names = index ? folder.folders() : QStringList();
    names.removeIf([&](const QString& name) { return !index->root()[name.toStdString()].isArray(); });
    for (const std::string& component : result.components())
        names << QString::fromStdString(component);
    names.removeDuplicates();
    return names;
}

/// The files in `folder` that describe the weights there, and would describe new ones wrongly.
QStringList describingFilesIn(const Folder& folder, const Model& result) {
    QStringList names;
    for (const QString& inner : QStringList{QString()} + pipelineFoldersIn(folder, result)) {
        const QString prefix = inner.isEmpty() ? QString() : inner + '/';
        for (const QString& name : safetensors::describingNames() + QStringList{"model_index.json", "voice.json"}) {
            if (pathIsTaken(folder.pathOf(prefix + name)))
                names << prefix + name;
        }
    }
    for (const QString& name : folder.subfolder("additional_chat_templates")->filesMatching({"*.jinja"}))
        names << "additional_chat_templates/" + name;
    return names;
}

/// In its own folder, whatever lies beside a model counts as a companion, and must not be moved or copied.
QStringList leaveCompanionsThatAreThere(ExportPlan& plan) {
    QStringList left;
    const auto isRewritten = [&](const Companion& file) {
        // The config of weights that are written steps aside with them.
        const QString prefix = file.name.left(file.name.lastIndexOf('/') + 1);
        const auto isBeside = [&](const Shard& shard) { return shard.name.startsWith(prefix); };
        return file.newText() || (isConfigName(file.name) && std::ranges::any_of(plan.model.shards, isBeside));
    };
    // Below a link that gives way to a folder, nothing stays.
    QSet<QString> writtenFolders;
    for (const Shard& shard : plan.model.shards)
        writtenFolders << shard.name.section('/', 0, -2);
    for (const Companion& file : plan.model.companions) {
        if (isRewritten(file) || !file.file->isAt(plan.folder + '/' + file.name))
            writtenFolders << file.name.section('/', 0, 0);
    }
    std::erase_if(plan.model.companions, [&](const Companion& file) {
        const auto givesWay = [&](const QString& folder) {
            return writtenFolders.contains(folder.section('/', 0, 0)) &&
                   QFileInfo(plan.folder + '/' + folder).isSymLink();
        };
        const bool stays = !isRewritten(file) && file.file->isAt(plan.folder + '/' + file.name) &&
                           std::ranges::none_of(foldersAbove(file.name), givesWay);
        if (stays)
            left << file.name;
        if (stays && safetensors::describingNames().contains(fileNameOf(file.name)))
            plan.model.inputs.push_back(file.file);
        return stays;
    });
    return left;
}

void noteWhatStays(ExportPlan& plan, const QStringList& ownFiles) {
    const FolderPtr folder = Folder::onDisk(plan.folder);
    const auto goesOrBelongs = [&](const QString& name) {
        return plan.found.contains(name) || ownFiles.contains(name);
    };
    QStringList weights = folder->filesMatching({"*.safetensors", "pytorch_model*.bin", "*.h5", "*.msgpack", "*.onnx"});
    weights.removeIf(goesOrBelongs);
    if (!weights.isEmpty())
        plan.notices << msg("Other weights stay in the folder, unchanged: %1.", formatList(weights));
    QStringList settings = describingFilesIn(*folder, plan.model);
    settings.removeIf(goesOrBelongs);
    if (!settings.isEmpty())
        plan.notices << msg("These files stay in the folder, and loaders will take them for the new model's: %1.",
                            formatList(settings));
}

void askAboutOldFolder(ExportPlan& plan) {
    if (QDir(plan.path).isEmpty(QDir::AllEntries | QDir::Hidden | QDir::System | QDir::NoDotAndDotDot))
        return;
    QStringList going = plan.superseded.values();
    going.sort();
    QString text = going.isEmpty() ? msg("The folder %1 already exists. Add the model to the files in it?", plan.path)
                                   : msg("The folder %1 already exists. These files are replaced or removed, and the "
                                         "others stay: %2.",
                                         plan.path, formatList(going, 16));
    if (std::ranges::any_of(going, [&](const QString& name) { return QFileInfo(plan.path + '/' + name).isSymLink(); }))
        text += ' ' + msg("Of a link, only the link goes, and what it points to stays as it is.");
    plan.questions.push_back({Question::Kind::OutputExists, going.isEmpty() ? text : msg("%1 Go ahead?", text)});
}

/// What a link points to may be shared, as a snapshot in the Hugging Face cache is, so nothing in it is replaced.
bool planOverLink(ExportPlan& plan, const QStringList& oldModel) {
    const QFileInfo link(plan.path);
    const auto isThere = [&](const QString& name) { return pathIsTaken(plan.path + '/' + name); };
    if (!link.isSymLink() || (oldModel.isEmpty() && std::ranges::none_of(namesWrittenBy(plan), isThere)))
        return false;
    plan.replacesLink = true;
    for (const QString& name : oldModel + namesWrittenBy(plan))
        plan.found[name] = stampOf(plan.path + '/' + name);
    plan.questions.push_back({Question::Kind::OutputExists,
                              msg("%1 is a link to a folder, %2. Replace the link with a folder that holds only the "
                                  "result, and leave what it points to as it is?",
                                  plan.path, link.symLinkTarget())});
    return true;
}

} // namespace

bool isConfigName(const QString& name) {
    return hasWord("config.json adapter_config.json model_index.json", fileNameOf(name).toStdString());
}

QStringList namesWrittenBy(const ExportPlan& plan) {
    QStringList names;
    for (const ShardIndex& index : plan.model.indexes)
        names << index.name;
    for (const Shard& shard : plan.model.shards)
        names << shard.name;
    if (plan.projector)
        names << plan.projector->shards.front().name;
    for (const Companion& companion : plan.model.companions)
        names << companion.name;
    return names;
}

QStringList rivalWeightsOf(const ExportPlan& plan) {
    const FolderPtr folder = Folder::onDisk(plan.folder);
    if (plan.model.format != Format::Safetensors)
        return {};
    if (plan.layout != ExportPlan::Layout::Folder) {
        const safetensors::WeightSet set{.key = modelNameOf(fileNameOf(plan.path))};
        return set.hasStandardName() ? safetensors::filesOfSet(*folder, set.key) : QStringList();
    }
    const QStringList components = pipelineFoldersIn(*folder, plan.model);
    QStringList names = safetensors::weightsReplacedBy(plan.model, *folder);
    names.removeIf([&](const QString& name) {
        const QString inner = name.section('/', 0, 0);
        return inner != name && folder->has("model_index.json") && !components.contains(inner);
    });
    return names;
}

void supersede(ExportPlan& plan, const QString& name) {
    const auto note = [&](const QString& entry) {
        plan.found[entry] = stampOf(plan.folder + '/' + entry);
        return plan.found[entry].has_value();
    };
    const auto home = stampOf(plan.folder + "/.");
    for (const QString& folder : foldersAbove(name)) {
        const QFileInfo entry(plan.folder + '/' + folder);
        // It may lead into another model, as pipelines share their components in this way.
        if (entry.isSymLink()) {
            note(name);
            note(folder);
            plan.superseded << folder;
            return;
        }
        if (entry.exists() && !entry.isDir())
            fail("%1 is a file, but the result has a folder of that name. Choose another place.", entry.filePath());
        if (const auto stamp = stampOf(entry.filePath()); stamp && home && stamp->device != home->device)
            fail("%1 is on another disk than the folder that holds it, so their files cannot be replaced together. "
                 "Choose another place.",
                 entry.filePath());
    }
    if (const QFileInfo entry(plan.folder + '/' + name); entry.exists() && !entry.isFile() && !entry.isSymLink())
        fail("%1 is not a regular file, so it cannot be replaced.", entry.filePath());
    if (note(name))
        plan.superseded << name;
}

void planIntoFolder(ExportPlan& plan) {
    plan.replaces = pathIsTaken(plan.path);
    if (!plan.replaces)
        return;
    const FolderPtr folder = Folder::onDisk(plan.path);
    if (!QFileInfo(plan.path).isDir())
        fail("%1 is not a folder, but the result is one. Choose another name.", plan.path);
    if (folder->has("refs/main") && folder->has("snapshots"))
        fail("%1 is a repository in the Hugging Face cache, where its snapshot would go on being loaded. Choose "
             "another place.",
             plan.path);
    QStringList oldModel = rivalWeightsOf(plan);
    // Whoever gives a folder for one loose file means to put it there, not in the place of a model.
    if (!oldModel.isEmpty() && !plan.model.isFolder && plan.model.shards.size() == 1)
        fail("%1 holds a model, and the result is a single file. Give a name that ends in .safetensors.", plan.path);
    const auto isAdapter = [](const QString& name) { return fileNameOf(name).startsWith("adapter"); };
    const bool replacesAdapter = std::ranges::any_of(oldModel, isAdapter);
    if (!oldModel.isEmpty())
        oldModel += describingFilesIn(*folder, plan.model);
    // An adapter that lies beside the model stays, and is nothing without its config.
    if (!replacesAdapter)
        oldModel.removeIf(isAdapter);
    if (planOverLink(plan, oldModel))
        return;

    const QStringList ownFiles = leaveCompanionsThatAreThere(plan);
    for (const QString& name : oldModel + namesWrittenBy(plan)) {
        if (!ownFiles.contains(name))
            supersede(plan, name);
    }
    askAboutOldFolder(plan);
    noteWhatStays(plan, ownFiles);
}

} // namespace ws
