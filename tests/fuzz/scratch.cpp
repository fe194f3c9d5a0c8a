#include "tests/fuzz/scratch.h"

#include "tests/fuzz/exercise.h"

#include <QDir>
#include <QTemporaryDir>

namespace ws::fuzz {

QString scratchPath(const QString& name) {
    static const QTemporaryDir folder(QDir::tempPath() + "/weightsmith-fuzz-XXXXXX");
    require(folder.isValid(), "there is a temporary folder");
    return folder.filePath(name);
}

QString writeScratch(const QString& name, std::string_view bytes) {
    QFile file(scratchPath(name));
    QDir().mkpath(QFileInfo(file).path());
    // Some file systems send a file to the disk at once if it takes the place of another's contents.
    file.remove();
    require(file.open(QFile::WriteOnly) && file.write(bytes.data(), bytes.size()) == std::ssize(bytes),
            "a temporary file can be written");
    return file.fileName();
}

} // namespace ws::fuzz
