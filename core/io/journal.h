#pragma once

#include <QStringList>

#include <optional>
#include <vector>

namespace ws {

/// The renames that put several files in place, written down before the first one, so that they can be undone after
/// a failure or a kill. Each file is in the folder, or in `old/` or `new/` of a stage inside it, and where it is tells
/// how far the work came. The last rename is the point of no return. docs/formats.md describes the file.
class Journal {
public:
    /// Writes the journal of `stage`, whose `new/` holds `incoming`. Names are relative to the folder that holds the
    /// stage, and in the order in which they move.
    static Journal write(const QString& stage, const QStringList& outgoing, const QStringList& incoming);

    /// Nothing if the stage has none, and so holds nothing of value. Throws if it cannot be understood.
    static std::optional<Journal> read(const QString& stage);

    static QString pathIn(const QString& stage) { return stage + "/journal.json"; }
    static QString newFilesIn(const QString& stage) { return stage + "/new"; }
    static QString oldFilesIn(const QString& stage) { return stage + "/old"; }

    void carryOut() const;
    bool isFinished() const;

    /// Throws if that would cost a file that somebody has saved since.
    void undo() const;

    /// Whether a file or folder of this name is among those that move, holds one, or loses its config meanwhile.
    bool concerns(const QString& name) const;

    QStringList names() const;
    bool replacesAnything() const { return !m_outgoing.isEmpty(); }

private:
    struct Incoming {
        QString name;
        uint64_t size = 0;
        uint64_t modified = 0; ///< in milliseconds since 1970
    };

    explicit Journal(const QString& stage);

    QString placed(const QString& name) const { return m_folder + '/' + name; }
    QString staged(const QString& name) const { return newFilesIn(m_stage) + '/' + name; }
    QString setAside(const QString& name) const { return oldFilesIn(m_stage) + '/' + name; }

    bool isInPlace(const Incoming& file) const;
    void verifyUndoable() const;
    void move(const QString& from, const QString& to) const;
    void sync() const;

    QString m_stage;
    QString m_folder;
    uint64_t m_stageInode = 0;
    QStringList m_outgoing;
    QStringList m_newFolders; ///< each after its parent
    std::vector<Incoming> m_incoming;
};

/// "a" and "a/b" for "a/b/c".
QStringList foldersAbove(const QString& name);

/// Whether a name from a file or a server stays inside the folder that it is relative to.
bool isInnerName(const QString& name);

} // namespace ws
