#include "core/io/folder.h"

#include <QDir>
#include <QRegularExpression>

namespace ws {
namespace {

class LocalFolder : public Folder {
public:
    explicit LocalFolder(const QString& path) : Folder(path) {}

    QStringList files() const override {
        return QDir(path()).entryList(QDir::Files | QDir::System | QDir::Hidden, QDir::Name);
    }
    QStringList folders() const override {
        return QDir(path()).entryList(QDir::Dirs | QDir::NoDotAndDotDot, QDir::Name);
    }
    bool has(const QString& name) const override { return QFileInfo::exists(pathOf(name)); }
    FilePtr open(const QString& name) const override { return InputFile::open(pathOf(name)); }
    FolderPtr subfolder(const QString& name) const override { return onDisk(QDir::cleanPath(pathOf(name))); }
};

} // namespace

FolderPtr Folder::onDisk(const QString& path) {
    return std::make_shared<LocalFolder>(path);
}

QStringList Folder::filesMatching(const QStringList& globs) const {
    QStringList patterns;
    for (const QString& glob : globs)
        patterns << QRegularExpression::wildcardToRegularExpression(glob);
    return files().filter(
        QRegularExpression("^(?!\\.)(?:" + patterns.join('|') + ')', QRegularExpression::CaseInsensitiveOption));
}

} // namespace ws
