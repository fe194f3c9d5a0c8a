#include "core/formats/open.h"

#include "core/formats/checks.h"
#include "core/formats/detect.h"
#include "core/formats/gguf/projector_files.h"
#include "core/formats/gguf/side_data.h"
#include "core/formats/gguf/split.h"
#include "core/formats/npy/npy.h"
#include "core/formats/safetensors/folder.h"
#include "core/formats/safetensors/weight_sets.h"
#include "core/formats/stores/ollama.h"
#include "core/io/output_file.h"
#include "core/io/stage.h"
#include "core/net/remote_folder.h"

#include <QDir>
#include <QRegularExpression>

namespace ws {
namespace {

Model openFile(const FolderPtr& folder, const QString& name) {
    if (safetensors::isIndexName(name))
        return safetensors::openFile(folder, name);
    const FilePtr file = folder->open(name);
    if (name == "adapter_model.bin" && !attempt([&] { return detectFormat(*file); }) && !lfsPointerSize(*file))
        fail("%1 is an adapter in a PyTorch pickle. Loading one can run code, so Weightsmith never does. Have PEFT "
             "save it again, which writes adapter_model.safetensors.",
             file->path());
    const Format format = detectFormat(*file);
    if (format == Format::Safetensors)
        return safetensors::openFile(folder, name);
    Model model = format == Format::Gguf ? gguf::open(*folder, file) : npy::read(file);
    model.folder = folder->path();
    model.source = folder;
    return model;
}

QStringList modelsIn(const Folder& folder) {
    QStringList models = folder.filesMatching({"*.gguf", "*.npy"});
    models.removeIf([](const QString& name) { return gguf::isLaterShardName(name); });
    return models;
}

/// A trainer's output may be only its checkpoints.
[[noreturn]] void failForLackOfWeights(const Folder& folder) {
    QStringList checkpoints = folder.folders().filter(QRegularExpression(R"(^checkpoint-\d+$)"));
    if (checkpoints.isEmpty())
        fail("%1 holds no GGUF, safetensors or npy file.", folder.path());
    const QString text =
        msg("%1 holds only checkpoints: %2. Open one of them.", folder.path(), formatList(checkpoints));
    for (QString& name : checkpoints)
        name = folder.pathOf(name);
    throw Error(text).withCandidates(checkpoints);
}

Model openFolder(const FolderPtr& folder) {
    if (safetensors::holdsWeights(*folder))
        return safetensors::openFolder(folder);

    QStringList models = modelsIn(*folder);
    // On the Hub, a quantization in shards often has a folder of its own.
    for (const QString& inner : isAddress(folder->path()) ? folder->folders() : QStringList())
        models += modelsIn(*folder->subfolder(inner)).replaceInStrings(QRegularExpression("^"), inner + '/');
    // A projector file goes with the model beside it.
    if (std::ranges::count_if(models, std::not_fn(gguf::isProjectorName)) == 1)
        models.removeIf(gguf::isProjectorName);
    if (models.size() > 1)
        failSeveral(*folder, models);
    if (const QString inner = models.value(0).section('/', 0, -2); !inner.isEmpty())
        return openFolder(folder->subfolder(inner));
    // A checkpoint of another kind is opened only to be refused with what it is.
    models += folder->filesMatching({"*.gguf", "*.bin", "*.pt", "*.pth", "*.ckpt"});
    if (models.isEmpty())
        failForLackOfWeights(*folder);
    return openFile(folder, models.front());
}

/// False if the folder has none that is surely about this model.
bool readVoiceInfoIn(const Folder& folder, Model& model) {
    if (!folder.has("voice.json"))
        return false;
    const auto info = attempt([&] { return readJsonFile(*folder.open("voice.json")); });
    if (folder.filesMatching({"*.gguf", "*.safetensors", "*.npy"}).size() > std::ssize(model.shards)) {
        model.ignoredVoiceInfo = info.value_or(JsonDocument::parse("{}"));
        return false;
    }
    // Ignoring a broken one could cast a delta as if it were the weights themselves.
    if (!info)
        fail("%1 Mend or remove it: it says whether %2 is a delta.", info.error().message(), model.label());
    if (!(*info)->root().isObject())
        fail("%1 must hold a JSON object.", folder.pathOf("voice.json"));
    model.voiceInfo = *info;
    model.ignoredVoiceInfo = nullptr;
    return true;
}

/// A link to a delta is a delta too, so the search follows each link to the folder that it leads into.
void readVoiceInfo(Model& model) {
    constexpr int mostLinks = 40;
    bool isFound = readVoiceInfoIn(*model.source, model);
    QFileInfo entry(model.isRemote() ? QString() : model.source->pathOf(model.shards.front().name));
    for (int links = 0; !isFound && entry.isSymLink() && links < mostLinks; ++links) {
        // A relative link starts from where its folder really is.
        entry.setFile(QFileInfo(entry.absolutePath()).canonicalFilePath() + '/' + entry.fileName());
        entry.setFile(entry.symLinkTarget());
        isFound = readVoiceInfoIn(*Folder::onDisk(entry.absolutePath()), model);
    }
    if (model.ignoredVoiceInfo)
        report(model, Problem::Severity::Note,
               msg("voice.json is ignored, because its folder holds other weight files."));
}

Model openEntry(const FolderPtr& folder, const QString& name, Unreadable unreadable) {
    const bool describesFolder =
        hasWord("config.json model_index.json adapter_config.json", name.toStdString()) && folder->has(name);
    try {
        return name.isEmpty() || describesFolder ? openFolder(folder) : openFile(folder, name);
    } catch (const Error& error) {
        if (unreadable == Unreadable::Refuse || error.kind() != Error::Kind::Incomplete)
            throw;
        if (const auto* noShards = dynamic_cast<const safetensors::NoShards*>(&error))
            return noShards->rest();
        return {.format = name.endsWith(".safetensors") ? Format::Safetensors : Format::Gguf,
                .folder = folder->path(),
                .source = folder,
                .name = name,
                .problems = {{Problem::Severity::MissingData, error.message()}}};
    }
}

Model openOnDisk(const QString& path, Unreadable unreadable) {
    const QFileInfo entry(path);
    if (isPartialPath(path))
        fail("%1 is left over from an export that was interrupted. It can be deleted.", path);
    if (isStagePath(path))
        fail("%1 is part of an export that is running or was interrupted. Open the folder that it was written to.",
             path);
    if (!entry.isDir())
        return openModel(Folder::onDisk(entry.absolutePath()), entry.fileName(), unreadable);
    if (!entry.isReadable())
        fail("Cannot read the folder %1: permission denied.", path);
    const QString snapshot = currentSnapshot(path);
    return openModel(Folder::onDisk(snapshot.isEmpty() ? path : snapshot), {}, unreadable);
}

Model openAfterRecovery(const QString& path, Unreadable unreadable) {
    const QStringList undone = undoInterruptedExports(path);
    Result<Model> model = attempt([&] { return openOnDisk(path, unreadable); });
    if (!model)
        throw undone.isEmpty() ? model.error() : Error(undone.join('\n') + '\n' + model.error().message());
    for (const QString& notice : undone)
        report(*model, Problem::Severity::Note, notice);
    model->path = model->openedAs = path;
    return *std::move(model);
}

} // namespace

QString currentSnapshot(const QString& folder) {
    if (!QFileInfo::exists(folder + "/refs/main"))
        return {};
    const QString commit = QString::fromStdString(InputFile::open(folder + "/refs/main")->readUpTo(0, 256)).trimmed();
    return QDir(folder + "/snapshots").entryList(QDir::Dirs | QDir::NoDotAndDotDot).contains(commit)
               ? folder + "/snapshots/" + commit
               : QString();
}

QString folderTitle(const QString& folder) {
    static const QRegularExpression snapshot(R"(/models--(?:[^/]*--)?([^/]+)/snapshots/[^/]+$)");
    const auto match = snapshot.match(folder);
    return match.hasMatch() ? match.captured(1) : fileNameOf(folder).section('@', 0, isAddress(folder) ? 0 : -1);
}

Model openModel(const FolderPtr& folder, const QString& name, Unreadable unreadable) {
    Result<Model> model = attempt([&] {
        Model opened = openEntry(folder, name, unreadable);
        opened.path = opened.openedAs = name.isEmpty() ? folder->path() : folder->pathOf(name);
        if (opened.name.isEmpty())
            opened.name = folderTitle(opened.folder);
        if (!opened.inputs.empty())
            readVoiceInfo(opened);
        return opened;
    });
    folder->throwIfUnreachable();
    if (!model)
        throw Error(model.error());
    checkWholeModel(*model);
    gguf::foldSideData(*model);
    std::ranges::stable_sort(model->problems, std::greater(), &Problem::severity);
    return *std::move(model);
}

Model openModel(const QString& path, Unreadable unreadable) {
    if (path.isEmpty())
        fail("The path of the model is empty.");
    if (ollama::isReference(path))
        return ollama::open(path);
    if (!isAddress(path))
        return openAfterRecovery(absolutePath(path), unreadable);
    const net::Place place = net::locate(path, safetensors::likelyNamesBeside);
    Model model = openModel(place.folder, place.file, unreadable);
    model.openedAs = path;
    return model;
}

} // namespace ws
