#include "core/formats/stores/ollama.h"

#include "core/formats/detect.h"
#include "core/formats/open.h"
#include "core/io/output_file.h"

#include <QDirIterator>

namespace ws::ollama {
namespace {

/// Newer releases write the first, and still read the second.
constexpr std::array<const char*, 2> manifestFolders{"/manifests-v2", "/manifests"};

/// From "host/namespace/model:tag", or any shorter form of it.
QString shortestName(QString name) {
    static const QRegularExpression defaults(
        R"(^(?:https?://)?(?:(?:registry\.ollama\.ai|ollama\.com)/(?=.*/))?(?:library/(?!.*/))?)",
        QRegularExpression::CaseInsensitiveOption);
    name.remove(defaults);
    return fileNameOf(name).contains(':') ? name : name + ":latest";
}

QRegularExpressionMatch matchManifestPath(const QString& path) {
    static const QRegularExpression layout(R"(^(?<store>.*)/manifests(?:-v2)?/(?<model>(?:[^/]+/){2}[^/]+)/([^/]+)$)");
    return layout.match(path);
}

Tag tagOfManifest(const QString& path) {
    return {shortestName(matchManifestPath(path).captured("model") + ':' + fileNameOf(path)), path};
}

/// What stands before any "#projector" or "#adapter", and the kind of layer that is meant.
std::pair<QString, std::string> splitReference(const QString& reference) {
    for (const QString kind : {"projector", "adapter"}) {
        if (reference.endsWith('#' + kind))
            return {reference.chopped(kind.size() + 1), kind.toStdString()};
    }
    return {reference, "model"};
}

Tag findTag(const QString& typed) {
    const QString wanted = shortestName(typed);
    QStringList alike;
    for (const QString& store : usualStores()) {
        std::vector<Tag> tags = tagsIn(store);
        // Ollama ignores the case of a name, but a store may hold two that differ in nothing else.
        std::ranges::stable_partition(tags, [&](const Tag& tag) { return tag.name == wanted; });
        for (const Tag& tag : tags) {
            if (tag.name.compare(wanted, Qt::CaseInsensitive) == 0)
                return tag;
            if (tag.name.startsWith(wanted.section(':', 0, -2) + ':', Qt::CaseInsensitive))
                alike << tag.name;
        }
    }
    if (!alike.isEmpty())
        fail("Ollama has no model %1, but it has %2.", wanted, formatList(alike));
    fail("Ollama has no model %1 in %2. If it keeps its models elsewhere, set OLLAMA_MODELS.", wanted,
         usualStores().join(msg(" or ")));
}

/// A digest becomes a file's name, so nothing else may pass for one.
QString blobNamed(Json digest, const QString& model) {
    static const QRegularExpression hash(R"(\Asha256[:-]([0-9a-fA-F]{64})\z)");
    const auto match = hash.match(QString::fromUtf8(digest.string()));
    if (!match.hasMatch())
        fail("Ollama’s manifest of %1 is damaged: “%2” is no SHA-256 digest.", model, digest.string().substr(0, 80));
    return "sha256-" + match.captured(1);
}

std::vector<Manifest::Layer> layersOf(Json manifest, const QString& name) {
    constexpr std::string_view kindPrefix = "application/vnd.ollama.image.";
    std::vector<Manifest::Layer> layers;
    for (const Json layer : manifest["layers"].children()) {
        if (const std::string_view type = layer["mediaType"].string(); type.starts_with(kindPrefix))
            layers.push_back({std::string(type.substr(kindPrefix.size())), blobNamed(layer["digest"], name)});
    }
    if (!manifest["config"]["digest"].string().empty())
        layers.push_back({"config", blobNamed(manifest["config"]["digest"], name)});
    return layers;
}

void verifyHasOne(const Manifest& manifest, const std::string& kind) {
    const QStringList blobs = manifest.blobsOf(kind);
    if (blobs.size() > 1)
        fail("Ollama keeps the %1 of %2 in %3 files, which Weightsmith cannot put together.", kind, manifest.name,
             blobs.size());
    if (blobs.size() == 1 && !manifest.blobs->has(blobs.front()))
        fail("The %1 of %2 is missing from Ollama’s store: there is no %3. Pull it again.", kind, manifest.name,
             manifest.blobs->pathOf(blobs.front()));
    if (blobs.size() == 1)
        return;
    if (kind != "model")
        fail("Ollama’s %1 has no %2.", manifest.name, kind);
    if (!manifest.blobsOf("tensor").isEmpty())
        fail("Ollama keeps %1 as a file for each tensor, for its MLX engine. Weightsmith opens only its GGUF models.",
             manifest.name);
    fail("Ollama has no weights of %1 on this computer. It may be a model that runs on Ollama’s servers.",
         manifest.name);
}

} // namespace

Manifest Manifest::parse(Json root, const FolderPtr& blobs, const QString& name) {
    if (!root.isObject())
        fail("Ollama’s manifest of %1 is damaged: it is no JSON object.", name);
    Manifest manifest{.name = name, .blobs = blobs, .layers = layersOf(root, name)};
    std::vector<Json> builds = root["manifests"].children();
    std::ranges::stable_partition(builds, [](Json build) { return build["runner"].string() == "llamacpp"; });
    // A build is spelled out, or is a blob of its own. Only those that Ollama runs here have been downloaded.
    for (const Json build : builds) {
        if (build["layers"].exists()) {
            manifest.layers = layersOf(build, name);
        } else if (const QString blob = blobNamed(build["digest"], name); blobs->has(blob)) {
            const JsonPtr json = readJsonFile(*blobs->open(blob));
            manifest.layers = layersOf(json->root(), name);
        }
        if (const QStringList weights = manifest.blobsOf("model"); !weights.isEmpty() && blobs->has(weights.front()))
            break;
    }
    return manifest;
}

QStringList Manifest::blobsOf(std::string_view kind) const {
    QStringList found;
    for (const Layer& layer : layers) {
        if (layer.kind == kind)
            found << layer.blob;
    }
    return found;
}

QStringList usualStores() {
    static const QRegularExpression quotes(R"(^["']+|["']+$)");
    if (const QString chosen = qEnvironmentVariable("OLLAMA_MODELS").trimmed().remove(quotes); !chosen.isEmpty())
        return {absolutePath(chosen)};
    // The second is that of the service which Ollama's installer sets up on Linux.
    return {QDir::homePath() + "/.ollama/models", "/usr/share/ollama/.ollama/models"};
}

bool isStore(const QString& folder) {
    const auto has = [&](const char* inner) { return QFileInfo(folder + inner).isDir(); };
    return has("/blobs") && std::ranges::any_of(manifestFolders, has);
}

std::vector<Tag> tagsIn(const QString& store) {
    std::map<QString, Tag> byName;
    for (const char* folder : manifestFolders) {
        for (QDirIterator files(store + folder, QDir::Files | QDir::System, QDirIterator::Subdirectories);
             files.hasNext();) {
            if (const QString path = files.next(); matchManifestPath(path).captured("store") == store) {
                const Tag tag = tagOfManifest(path);
                byName.try_emplace(tag.name, tag);
            }
        }
    }
    const auto tags = byName | std::views::values;
    return {tags.begin(), tags.end()};
}

bool isReference(const QString& path) {
    if (path.startsWith(prefix))
        return !pathIsTaken(path);
    if (!path.contains("manifests") || isAddress(path))
        return false;
    const QString file = absolutePath(splitReference(path).first);
    const auto match = matchManifestPath(file);
    return match.hasMatch() && isStore(match.captured("store")) && !QFileInfo(file).isDir();
}

Model open(const QString& reference) {
    const auto [place, kind] = splitReference(reference);
    const bool isName = place.startsWith(prefix);
    if (place == prefix)
        fail("Name the model after “ollama:”, as “ollama list” shows it.");
    const Tag tag = isName ? findTag(place.mid(prefix.size())) : tagOfManifest(absolutePath(place));
    const JsonPtr json = readJsonFile(*InputFile::open(tag.manifest));
    const FolderPtr blobs = Folder::onDisk(matchManifestPath(tag.manifest).captured("store") + "/blobs");
    auto manifest = std::make_shared<Manifest>(Manifest::parse(json->root(), blobs, tag.name));
    manifest->path = isName ? prefix + tag.name : tag.manifest;
    return openLayer(manifest, kind);
}

Model openLayer(const std::shared_ptr<const Manifest>& manifest, const std::string& kind) {
    verifyHasOne(*manifest, kind);
    Model model = openModel(manifest->blobs, manifest->blobsOf(kind).front(), Unreadable::Refuse);
    const QString part = kind == "model" ? QString() : '#' + QString::fromStdString(kind);
    const QString stem = fileNameOf(manifest->name).remove(QRegularExpression(":latest$")).replace(':', '-');
    model.path = model.openedAs = manifest->path + part;
    model.title = prefix + manifest->name + part;
    model.name = kind == "projector" ? "mmproj-" + stem : kind == "adapter" ? stem + "-adapter" : stem;
    if (kind == "model")
        model.ollama = manifest;
    if (const QString caveat = caveatOf(model); !caveat.isEmpty())
        model.problems.push_back({Problem::Severity::Note, caveat});
    return model;
}

QString caveatOf(const Model& model) {
    if (!model.ollama || model.ollama->blobsOf("adapter").isEmpty())
        return {};
    return msg("Ollama runs %1 with a LoRA adapter, which is not in these weights. It opens as %2#adapter.",
               model.ollama->name, model.ollama->path);
}

} // namespace ws::ollama
