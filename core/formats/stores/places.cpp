#include "core/formats/stores/places.h"

#include "core/formats/detect.h"
#include "core/formats/stores/ollama.h"
#include "core/io/settings_file.h"
#include "core/io/user_folders.h"
#include "core/net/hub.h"

namespace ws::stores {
namespace {

QString lmStudioHome() {
    if (QString chosen = qEnvironmentVariable("LMSTUDIO_HOME"); !chosen.isEmpty())
        return chosen;
    const QString home = QDir::homePath();
    if (const auto pointer = attempt([&] { return InputFile::open(home + "/.lmstudio-home-pointer"); }))
        return QString::fromStdString((*pointer)->readUpTo(0, 1 << 12)).trimmed();
    return QFileInfo::exists(home + "/.cache/lm-studio") ? home + "/.cache/lm-studio" : home + "/.lmstudio";
}

QString lmStudioModels() {
    const QString home = lmStudioHome();
    const Result<JsonPtr> settings = attempt([&] { return readJsonFile(*InputFile::open(home + "/settings.json")); });
    const std::string_view chosen = settings ? (*settings)->root()["downloadsFolder"].string() : "";
    return chosen.empty() ? home + "/models" : QString::fromUtf8(chosen);
}

/// Newer releases download into the Hugging Face cache, unless LLAMA_CACHE is set.
QString llamaCache() {
    if (QString chosen = qEnvironmentVariable("LLAMA_CACHE"); !chosen.isEmpty())
        return chosen;
#ifdef Q_OS_WIN
    return qEnvironmentVariable("LOCALAPPDATA") + "/llama.cpp";
#else
    return QStandardPaths::writableLocation(QStandardPaths::GenericCacheLocation) + "/llama.cpp";
#endif
}

} // namespace

std::vector<Place> toolPlaces() {
    std::vector<Place> places{{"huggingface", "Hugging Face", net::hubCacheFolder()},
                              {"lmstudio", "LM Studio", lmStudioModels()},
                              {"llama.cpp", "llama.cpp", llamaCache()}};
    for (const QString& store : ollama::usualStores())
        places.push_back({"ollama", "Ollama", store});
    places.push_back({"weightsmith", "Weightsmith", fetchedModelsFolder()});
    for (Place& place : places)
        place.folder = QDir::cleanPath(QDir(place.folder).absolutePath());
    return places;
}

Place placeOf(const QString& folder) {
    const QString path = absolutePath(folder);
    return {.title = fileNameOf(path).isEmpty() ? path : fileNameOf(path), .folder = path};
}

std::vector<Place> allPlaces() {
    std::vector<Place> places = toolPlaces();
    for (const QString& folder : SettingsFile().value(SettingsFile::modelFoldersKey).toStringList())
        places.push_back(placeOf(folder));
    return places;
}

QString fetchedModelsFolder() {
    return dataFolder() + "/models";
}

bool holdsBlobs(const QString& folder) {
    const auto isIt = [](const QFileInfo& entry) {
        const bool isInRepository = fileNameOf(entry.path()).startsWith("models--");
        return entry.fileName() == "blobs" && (isInRepository || ollama::isStore(entry.path()));
    };
    return isIt(QFileInfo(folder)) || isIt(QFileInfo(QFileInfo(folder).canonicalFilePath()));
}

// This is asked on the UI thread, so it goes by names alone. LM Studio's folder is the user's to add to.
bool isManaged(const QString& folder) {
    return folder.contains("/snapshots/") || folder.endsWith("/blobs") || folder.startsWith(dataFolder()) ||
           folder.startsWith(QDir::cleanPath(llamaCache()));
}

} // namespace ws::stores
