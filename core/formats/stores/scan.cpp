#include "core/formats/stores/scan.h"

#include "core/formats/adapter/folding.h"
#include "core/formats/gguf/file_type.h"
#include "core/formats/gguf/projector_files.h"
#include "core/formats/open.h"
#include "core/formats/safetensors/folder.h"
#include "core/formats/shard_names.h"
#include "core/formats/stores/ollama.h"

namespace ws::stores {
namespace {

/// So that adding a home folder or a whole disk still ends soon.
constexpr int deepestLevel = 6;
constexpr int mostFoldersInPlace = 20'000;

class Search {
public:
    explicit Search(const Job& job) : m_job(job) {}

    void searchPlace(const Place& place) {
        m_place = place;
        m_foldersLeft = mostFoldersInPlace;
        m_wasCutShort = false;
        if (QFileInfo(place.folder).isDir())
            searchFolder(place.folder, {}, 0);
        else if (std::string_view(place.source) == Place().source)
            m_findings.notices << msg("There is no folder %1.", place.folder);
        if (m_wasCutShort)
            m_findings.notices << msg("%1 was not searched to its end, which is more than %2 levels or %3 folders "
                                      "away. Add the folders in it that hold models.",
                                      place.folder, deepestLevel, mostFoldersInPlace);
    }

    Findings findings() && { return std::move(m_findings); }

private:
    /// `name` is the folder's, as the list shows it; empty for the place itself.
    void searchFolder(const QString& path, const QString& name, int level) {
        m_job.throwIfStopped();
        if (level > deepestLevel || m_foldersLeft-- <= 0) {
            m_wasCutShort = true;
            return;
        }
        const QFileInfo entry(path);
        if (!m_seen.insert(entry.canonicalFilePath()).second)
            return;
        if (!entry.isReadable())
            m_findings.notices << msg("Cannot read the folder %1: permission denied.", path);
        else if (ollama::isStore(path))
            addOllamaModels(path);
        else if (entry.fileName().startsWith("models--") && QFileInfo::exists(path + "/snapshots"))
            searchRepository(path, level);
        else if (!entry.fileName().startsWith("datasets--") && !entry.fileName().startsWith("spaces--"))
            searchPlainFolder(*Folder::onDisk(path), name, level);
    }

    void searchPlainFolder(const Folder& folder, const QString& name, int level) {
        const auto nameOf = [&](const QString& inner) { return name.isEmpty() ? inner : name + '/' + inner; };
        const QStringList weights = folder.filesMatching({"*.safetensors"});
        const bool isPipeline = folder.has("model_index.json") && holdsWeights(folder);
        const bool isOneModel = !weights.isEmpty() && (folder.has("config.json") || folder.has("adapter_config.json"));
        if (isPipeline || isOneModel)
            add(name.isEmpty() ? fileNameOf(folder.path()) : name, folder, {},
                isPipeline ? QStringList() : folder.files());
        QStringList files = folder.filesMatching({"*.gguf"}) + (isOneModel ? QStringList() : weights);
        files.removeIf([](const QString& file) { return gguf::isProjectorName(file) || isImportanceName(file); });
        const QStringList projectors = gguf::projectorFilesIn(folder);
        for (const QStringList& shards : groupedByModel(files))
            add(nameOf(shards.front()), folder, shards.front(), shards + projectors);
        for (const QString& inner : isPipeline ? QStringList() : folder.folders())
            searchFolder(folder.pathOf(inner), nameOf(inner), level + 1);
    }

    /// A file stays in the snapshot that it was downloaded for, so the older ones count too.
    void searchRepository(const QString& path, int level) {
        const QString name = fileNameOf(path).section("--", 1).replace("--", "/");
        const QString current = attempt([&] { return currentSnapshot(path); }).value_or(QString());
        if (!current.isEmpty())
            searchFolder(current, name, level);
        const FolderPtr snapshots = Folder::onDisk(path + "/snapshots");
        for (const QString& commit : snapshots->folders())
            searchFolder(snapshots->pathOf(commit), name + '@' + commit.left(7), level);
    }

    void addOllamaModels(const QString& store) {
        const bool isUsual = ollama::usualStores().contains(store);
        for (const ollama::Tag& tag : ollama::tagsIn(store)) {
            // A name leads to the first of the usual stores that has it.
            const QString named = ollama::prefix + tag.name;
            const bool opensByName = isUsual && m_seen.insert(named).second;
            m_findings.models.push_back({tag.name, opensByName ? named : tag.manifest, m_place});
        }
    }

    /// Links to all the same `files` are one model. A snapshot that lacks one of them is another.
    void add(const QString& name, const Folder& folder, const QString& entry, const QStringList& files) {
        QStringList targets;
        for (const QString& file : files)
            targets << QFileInfo(folder.pathOf(file)).canonicalFilePath();
        if (files.isEmpty() || targets.contains(QString()) || m_seen.insert(targets.join('\n')).second)
            m_findings.models.push_back({name, entry.isEmpty() ? folder.path() : folder.pathOf(entry), m_place});
    }

    static std::vector<QStringList> groupedByModel(const QStringList& files) {
        std::map<QString, QStringList> byFirstShard;
        for (const QString& file : files) {
            const auto shard = ShardName::parse(file);
            byFirstShard[shard ? shard->sibling(1) : file] << file;
        }
        const auto groups = byFirstShard | std::views::values;
        return {groups.begin(), groups.end()};
    }

    static bool holdsWeights(const Folder& folder) {
        return attempt([&] { return safetensors::holdsWeights(folder); }).value_or(true);
    }

    /// "imatrix.gguf" and "model.imatrix.gguf". "model-Q4_K_M-imatrix.gguf" is a model that was made with one.
    static bool isImportanceName(const QString& file) {
        return ('.' + file).endsWith(".imatrix.gguf", Qt::CaseInsensitive);
    }

    const Job& m_job;
    Findings m_findings;
    std::set<QString> m_seen;
    Place m_place;
    int m_foldersLeft = 0;
    bool m_wasCutShort = false;
};

/// Opening by its path would also undo an export that was interrupted there, which is a write.
Model openWithoutWriting(const QString& path) {
    if (ollama::isReference(path))
        return ollama::open(path);
    const QFileInfo entry(path);
    return entry.isDir() ? openModel(Folder::onDisk(path), {}, Unreadable::Refuse)
                         : openModel(Folder::onDisk(entry.path()), entry.fileName(), Unreadable::Refuse);
}

uint64_t bytesOfFiles(const Model& model) {
    uint64_t bytes = 0;
    for (const FilePtr& file : model.inputs)
        bytes += file->size();
    return bytes;
}

QString mainTypeOf(const Model& model) {
    if (const gguf::FileType* label = model.format == Format::Gguf ? gguf::fileTypeOf(model) : nullptr)
        return displayText(label->name);
    // Counted in values, or a packed model would go by the type of its embeddings.
    std::map<std::string_view, double> values;
    for (const TensorPtr& tensor : model.tensors)
        values[tensor->storedType()->name] += static_cast<double>(elementCount(tensor->data.shape));
    const auto most = std::ranges::max_element(values, {}, [](const auto& entry) { return entry.second; });
    return most == values.end() ? QString() : displayText(most->first);
}

QString projectorOf(const Model& model) {
    if (model.ollama)
        return model.ollama->blobsOf("projector").isEmpty() ? QString() : model.path + "#projector";
    const QString file =
        model.format == Format::Gguf ? gguf::projectorFileFor(*model.source, model.shards.front().name) : QString();
    return file.isEmpty() ? file : model.source->pathOf(file);
}

} // namespace

QString FoundModel::kindText() const {
    if (!format)
        return {};
    const QString kind = (formatTitle(*format) + ' ' + (isAdapter ? msg("adapter") : type)).trimmed();
    return projector.isEmpty() ? kind : msg("%1 + mmproj", kind);
}

Findings findModels(const std::vector<Place>& places, const Job& job) {
    Search search(job);
    for (const Place& place : places)
        search.searchPlace(place);
    return std::move(search).findings();
}

FoundModel describe(FoundModel found) {
    const Result<void> read = attempt([&] {
        const auto model = std::make_shared<const Model>(openWithoutWriting(found.path));
        found.format = model->format;
        found.architecture = displayText(model->config ? model->config->root()["model_type"].string()
                                                       : model->metadata().string("general.architecture"));
        found.type = mainTypeOf(*model);
        found.projector = projectorOf(*model);
        found.bytes = bytesOfFiles(*model);
        if (!model->problems.empty() && model->problems.front().severity >= Problem::Severity::Damage)
            found.fault = model->problems.front().text;
        if (!found.projector.isEmpty())
            found.bytes += bytesOfFiles(openWithoutWriting(found.projector));
        found.isAdapter = foldedIfAdapter(model)->adapter != nullptr;
    });
    if (!read)
        found.fault = read.error().message();
    return found;
}

} // namespace ws::stores
