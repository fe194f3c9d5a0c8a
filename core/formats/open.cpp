#include "core/formats/open.h"

#include "core/formats/checks.h"
#include "core/formats/detect.h"
#include "core/formats/gguf/projector_files.h"
#include "core/formats/gguf/split.h"
#include "core/formats/npy/npy.h"
#include "core/formats/safetensors/folder.h"
#include "core/formats/safetensors/weight_sets.h"
#include "core/io/output_file.h"

#include <QDir>
#include <QRegularExpression>

namespace ws {
namespace {

QStringList filesMatching(const QString& folder, const QStringList& patterns) {
    return QDir(folder).entryList(patterns, QDir::Files | QDir::System, QDir::Name);
}

Model openFile(const QString& path) {
    if (safetensors::isIndexName(fileNameOf(path)))
        return safetensors::openFile(path);
    const FilePtr file = InputFile::open(path);
    const Format format = detectFormat(*file);
    if (format == Format::Safetensors)
        return safetensors::openFile(path);
    return format == Format::Gguf ? gguf::open(file) : npy::read(file);
}

/// The snapshot that `refs/main` names, if the folder is a repository in the Hugging Face cache.
QString currentSnapshot(const QString& folder) {
    if (!QFileInfo::exists(folder + "/refs/main"))
        return {};
    const QString commit = QString::fromStdString(InputFile::open(folder + "/refs/main")->readUpTo(0, 256)).trimmed();
    return QDir(folder + "/snapshots").entryList(QDir::Dirs | QDir::NoDotAndDotDot).contains(commit)
               ? folder + "/snapshots/" + commit
               : QString();
}

Model openFolder(const QString& folder) {
    if (!QFileInfo(folder).isReadable())
        fail("Cannot read the folder %1: permission denied.", folder);
    if (const QString snapshot = currentSnapshot(folder); !snapshot.isEmpty())
        return openFolder(snapshot);
    if (safetensors::holdsWeights(folder))
        return safetensors::openFolder(folder);

    QStringList models = filesMatching(folder, {"*.gguf", "*.npy"});
    models.removeIf([](const QString& name) { return gguf::isLaterShardName(name); });
    // A projector file goes with the model beside it.
    if (std::ranges::count_if(models, std::not_fn(gguf::isProjectorName)) == 1)
        models.removeIf(gguf::isProjectorName);
    if (models.size() > 1)
        fail("%1 holds several models: %2. Open one of them.", folder, formatList(models));
    // A checkpoint of another kind is opened only to be refused with what it is.
    models += filesMatching(folder, {"*.gguf", "*.bin", "*.pt", "*.pth", "*.ckpt"});
    if (models.isEmpty())
        fail("%1 holds no GGUF, safetensors or npy file.", folder);
    return openFile(folder + '/' + models.front());
}

void readVoiceInfo(Model& model) {
    const QString path = model.folder + "/voice.json";
    if (!QFileInfo::exists(path))
        return;
    if (filesMatching(model.folder, {"*.gguf", "*.safetensors", "*.npy"}).size() > std::ssize(model.shards)) {
        model.ignoresVoiceInfo = true;
        report(model, Problem::Severity::Note,
               msg("voice.json is ignored, because its folder holds other weight files."));
        return;
    }
    // Ignoring a broken one could cast a delta as if it were the weights themselves.
    const auto info = attempt([&] { return readJsonFile(*InputFile::open(path)); });
    if (!info)
        fail("%1 Mend or remove it: it says whether %2 is a delta.", info.error().message(), model.label());
    if (!(*info)->root().isObject())
        fail("%1 must hold a JSON object.", path);
    model.voiceInfo = *info;
}

/// "SmolLM2-135M" for a snapshot in the Hugging Face cache, whose own name is a hash.
QString folderTitle(const QString& folder) {
    static const QRegularExpression snapshot(R"(/models--(?:[^/]*--)?([^/]+)/snapshots/[^/]+$)");
    const auto match = snapshot.match(folder);
    return match.hasMatch() ? match.captured(1) : fileNameOf(folder);
}

Model openEntry(const QFileInfo& entry, Unreadable unreadable) {
    const bool describesFolder = entry.fileName() == "config.json" || entry.fileName() == "model_index.json";
    try {
        return entry.isDir()                       ? openFolder(entry.filePath())
               : describesFolder && entry.exists() ? openFolder(entry.absolutePath())
                                                   : openFile(entry.filePath());
    } catch (const Error& error) {
        if (unreadable == Unreadable::Refuse || error.kind() != Error::Kind::Incomplete)
            throw;
        if (const auto* folder = dynamic_cast<const safetensors::NoShards*>(&error))
            return folder->rest();
        return {.format = entry.suffix() == "safetensors" ? Format::Safetensors : Format::Gguf,
                .folder = entry.isDir() ? entry.filePath() : entry.absolutePath(),
                .name = entry.fileName(),
                .problems = {{Problem::Severity::MissingData, error.message()}}};
    }
}

} // namespace

Model openModel(const QString& path, Unreadable unreadable) {
    if (path.contains("://"))
        fail("%1 is an address. Download the model and open the file or folder.", path);
    if (path.isEmpty())
        fail("The path of the model is empty.");
    const QString absolute = absolutePath(path);
    if (isPartialPath(absolute))
        fail("%1 is left over from an export that was interrupted. It can be deleted.", path);

    Model model = openEntry(QFileInfo(absolute), unreadable);
    model.path = absolute;
    if (model.name.isEmpty())
        model.name = folderTitle(model.folder);
    if (!model.inputs.empty())
        readVoiceInfo(model);
    checkWholeModel(model);
    std::ranges::stable_sort(model.problems, std::greater(), &Problem::severity);
    return model;
}

} // namespace ws
