#pragma once

#include "core/platform/file.h"

#include <QStringList>

#include <functional>

namespace ws {

/// A hidden folder inside the one that is written to. New files gather in it, and old ones wait in it until all the new
/// ones are in place. The folder itself, and every file that is not named, is never touched.
class Stage {
public:
    explicit Stage(const QString& folder);
    ~Stage();
    Q_DISABLE_COPY_MOVE(Stage)

    /// Where the file `name` is to be written; its folder exists afterwards.
    QString prepare(const QString& name) const;

    /// Takes `outgoing` out of the folder and puts `incoming` in, each in its order, or throws and leaves it as it was.
    /// Nothing is replaced but `outgoing`. `verify` may throw, and runs when no other export can be moving these names.
    void publish(const QStringList& outgoing, const QStringList& incoming, const std::function<void()>& verify);

private:
    void verifyAlone(const QStringList& names) const;

    QString m_folder;
    QString m_path;
    platform::FileLock m_lock;
    bool m_holdsOldFiles = false; ///< that could not be put back
};

/// Undoes what killed exports have left half done in and around `path`, and returns a sentence for each. Throws if the
/// model at `path` stays incomplete: a SourceChanged error if that is because an export is still at work on it.
QStringList undoInterruptedExports(const QString& path);

/// Whether `path` is a stage, or lies in one.
bool isStagePath(const QString& path);

} // namespace ws
