#pragma once

#include <QString>

#include <vector>

/// Where models are kept on this computer. docs/opening.md lists the places and their settings.
namespace ws::stores {

struct Place {
    const char* source = "folder"; ///< for scripts: "huggingface", "ollama" and so on
    QString title;                 ///< "Hugging Face"
    QString folder;
};

/// The folders of other tools, and Weightsmith's own downloads. They need not exist.
std::vector<Place> toolPlaces();

/// A folder that the user names.
Place placeOf(const QString& folder);

/// Those of the tools, and then the folders that the user has added.
std::vector<Place> allPlaces();

/// Where Weightsmith keeps the models that it has fetched.
QString fetchedModelsFolder();

/// Whether this is where Ollama or the Hugging Face cache keeps files under their hashes.
bool holdsBlobs(const QString& folder);

/// Whether a program looks after what is in this folder, so that it is no place for results.
bool isManaged(const QString& folder);

} // namespace ws::stores
