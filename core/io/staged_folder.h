#pragma once

#include <QSet>
#include <QString>

#include <functional>

namespace ws {

/// A hidden folder that is filled beside its destination and then swapped in by one rename.
class StagedFolder {
public:
    explicit StagedFolder(QString destination);
    ~StagedFolder();
    Q_DISABLE_COPY_MOVE(StagedFolder)

    /// Where the file `relativePath` goes; its folder exists afterwards.
    QString prepare(const QString& relativePath) const;

    /// Takes the destination's place. Whatever an old folder there holds comes along, except what the new one has
    /// under the same name and the relative paths in `superseded`.
    void publish(const QSet<QString>& superseded);

    /// Takes a place that is free. Of several programs that want the same one, all but the first fail.
    void publishAsNew();

private:
    void putInPlace(const std::function<void()>& move);
    void sync() const;
    void adoptOldFiles(const QSet<QString>& superseded) const;
    void swapWithOld();

    QString m_destination;
    QString m_path;
};

} // namespace ws
