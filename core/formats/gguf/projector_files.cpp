#include "core/formats/gguf/projector_files.h"

#include <QRegularExpression>

namespace ws::gguf {
namespace {

QStringList ggufFilesIn(const Folder& folder) {
    return folder.filesMatching({"*.gguf"});
}

/// "gemma34bit" for gemma-3-4b-it-Q4_K_M.gguf and for mmproj-gemma-3-4b-it-f16.gguf.
QString stemOf(const QString& fileName) {
    static const QRegularExpression ending(R"((-\d{5}-of-\d{5})?\.gguf$)");
    static const QRegularExpression noise(
        R"((?<![a-z0-9])(mmproj|ggml|model|ud|b?fp?(16|32)|[it]?q\d(_[a-z0-9]{1,3})*|(mx|nv)fp4(_moe)?)(?![a-z0-9]))");
    static const QRegularExpression punctuation(R"([-_. ])");
    return fileName.toLower().remove(ending).remove(noise).remove(punctuation);
}

} // namespace

bool isProjectorName(const QString& fileName) {
    return fileName.contains("mmproj", Qt::CaseInsensitive);
}

QStringList projectorFilesIn(const Folder& folder) {
    return ggufFilesIn(folder).filter("mmproj", Qt::CaseInsensitive);
}

QStringList unclaimedProjectorFilesIn(const Folder& folder) {
    QStringList projectors = projectorFilesIn(folder);
    for (const QString& name : ggufFilesIn(folder))
        projectors.removeAll("mmproj-" + name);
    return projectors;
}

QString projectorFileFor(const Folder& folder, const QString& modelFile) {
    const QString stem = stemOf(modelFile);
    const bool isOnlyModel = std::ranges::all_of(ggufFilesIn(folder), [&](const QString& name) {
        return isProjectorName(name) || name.contains("imatrix") || stemOf(name) == stem;
    });
    const QStringList projectors = projectorFilesIn(folder);
    // Each export of a converted model has its own, and they all have one stem.
    if (QString exact = "mmproj-" + modelFile; projectors.contains(exact))
        return exact;
    auto found = std::ranges::find(projectors, stem, stemOf);
    if (found == projectors.end() && isOnlyModel)
        found = projectors.size() == 1 ? projectors.begin() : std::ranges::find(projectors, QString(), stemOf);
    return found == projectors.end() || *found == modelFile ? QString() : *found;
}

} // namespace ws::gguf
