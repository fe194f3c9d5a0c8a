#include "core/io/journal.h"

#include "core/base/error.h"
#include "core/base/json.h"
#include "core/base/json_writer.h"
#include "core/base/limits.h"
#include "core/io/output_file.h"
#include "core/platform/entries.h"

#include <QDateTime>
#include <QDir>
#include <QSet>

#include <ranges>

namespace ws {
namespace {

constexpr uint64_t journalVersion = 1;

uint64_t modifiedAt(const QFileInfo& file) {
    return static_cast<uint64_t>(file.lastModified().toMSecsSinceEpoch());
}

bool isRealFolder(const QString& path) {
    const QFileInfo entry(path);
    return entry.isDir() && !entry.isSymLink();
}

bool isSameEntry(const QString& first, const QString& second) {
    const auto stamp = stampOf(first);
    return stamp && stamp == stampOf(second);
}

QString nameIn(Json value) {
    QString name = QString::fromUtf8(value.string());
    if (!isInnerName(name))
        fail("Its journal names \"%1\", which is not in the folder.", value.string());
    return name;
}

} // namespace

QStringList foldersAbove(const QString& name) {
    QStringList folders;
    for (qsizetype slash = name.indexOf('/'); slash >= 0; slash = name.indexOf('/', slash + 1))
        folders << name.left(slash);
    return folders;
}

bool isInnerName(const QString& name) {
    const auto isStep = [](const QString& part) { return part.isEmpty() || part == "." || part == ".."; };
    return !name.contains(QChar(0)) && std::ranges::none_of(QDir::fromNativeSeparators(name).split('/'), isStep);
}

Journal::Journal(const QString& stage) : m_stage(stage), m_folder(stage.section('/', 0, -2)) {}

Journal Journal::write(const QString& stage, const QStringList& outgoing, const QStringList& incoming) {
    Journal journal(stage);
    journal.m_stageInode = stampOf(stage).value_or(platform::EntryStamp()).inode;
    journal.m_outgoing = outgoing;
    JsonWriter json;
    json.beginObject().key("weightsmith_journal").count(journalVersion).key("inode").count(journal.m_stageInode);
    json.key("outgoing").strings(outgoing).key("incoming").beginArray();
    for (const QString& name : incoming) {
        const QFileInfo file(journal.staged(name));
        const Incoming& added =
            journal.m_incoming.emplace_back(Incoming{name, static_cast<uint64_t>(file.size()), modifiedAt(file)});
        json.beginObject().key("name").string(name).key("bytes").count(added.size);
        json.key("modified").count(added.modified).endObject();
        // A link to a folder is among the outgoing, so all that lies below it is made anew.
        bool isNew = false;
        for (const QString& folder : foldersAbove(name)) {
            isNew = isNew || !isRealFolder(journal.placed(folder));
            if (isNew && !journal.m_newFolders.contains(folder))
                journal.m_newFolders << folder;
        }
    }
    json.endArray().key("new_folders").strings(journal.m_newFolders).endObject();
    for (const QString& name : outgoing)
        makeFolders(QFileInfo(journal.setAside(name)).path());
    journal.sync();
    writeSmallFile(pathIn(stage), json.text());
    return journal;
}

std::optional<Journal> Journal::read(const QString& stage) {
    if (!pathIsTaken(pathIn(stage)))
        return std::nullopt;
    const std::string text = InputFile::open(pathIn(stage))->readUpTo(0, limits::jsonBytes);
    const Result<JsonPtr> json = attempt([&] { return JsonDocument::parse(text); });
    const Json root = json ? (*json)->root() : Json();
    if (root["weightsmith_journal"].count() > journalVersion)
        fail("Its journal is of version %1, and this Weightsmith reads version %2. Update Weightsmith.",
             root["weightsmith_journal"].raw(), journalVersion);
    Journal journal(stage);
    journal.m_stageInode = root["inode"].count().value_or(0);
    for (const Json name : root["outgoing"].children())
        journal.m_outgoing << nameIn(name);
    for (const Json name : root["new_folders"].children())
        journal.m_newFolders << nameIn(name);
    for (const Json file : root["incoming"].children())
        journal.m_incoming.push_back(
            {nameIn(file["name"]), file["bytes"].count().value_or(0), file["modified"].count().value_or(0)});
    if (root["weightsmith_journal"].count() != journalVersion || journal.m_incoming.empty())
        fail("Its journal is damaged.");
    return journal;
}

QStringList Journal::names() const {
    QStringList names = m_outgoing;
    for (const Incoming& file : m_incoming)
        names << file.name;
    return names;
}

bool Journal::concerns(const QString& name) const {
    const QString config = name.left(name.lastIndexOf('/') + 1) + "config.json";
    return name.isEmpty() || std::ranges::any_of(names(), [&](const QString& moved) {
               return moved == name || moved == config || moved.startsWith(name + '/') || name.startsWith(moved + '/');
           });
}

void Journal::move(const QString& from, const QString& to) const {
    for (const QString& path : {from, to}) {
        for (const QString& folder : foldersAbove(path.mid(m_folder.size() + 1))) {
            if (QFileInfo(placed(folder)).isSymLink())
                fail("%1 has become a link, and what it points to is left as it is.", placed(folder));
        }
    }
    const std::error_code failure = platform::renameWithoutReplacing(from.toStdString(), to.toStdString());
    if (!failure)
        return;
    refuseIfTaken(to);
    fail("Cannot move %1: %2.", from.startsWith(m_stage) ? to : from, systemError(failure));
}

/// The order of the renames must survive a power loss too.
void Journal::sync() const {
    QSet<QString> folders{QString()};
    for (const QString& name : names()) {
        for (const QString& folder : foldersAbove(name))
            folders << folder;
    }
    for (const QString& folder : std::as_const(folders)) {
        for (const QString& path : {staged(folder), setAside(folder), placed(folder)})
            syncFolder(path);
    }
}

void Journal::carryOut() const {
    for (const QString& name : m_outgoing) {
        // What is set aside gets deleted, which a folder of the user's must never be.
        if (isRealFolder(placed(name)))
            refuseIfTaken(placed(name));
        if (pathIsTaken(placed(name)))
            move(placed(name), setAside(name));
    }
    if (replacesAnything())
        sync();
    for (const QString& folder : m_newFolders)
        makeFolders(placed(folder));
    for (const Incoming& file : m_incoming) {
        if (&file == &m_incoming.back() && m_incoming.size() > 1)
            sync();
        move(staged(file.name), placed(file.name));
    }
    sync();
}

// Where a rename is a link and an unlink, a kill can leave a file under both names.
bool Journal::isInPlace(const Incoming& file) const {
    return !pathIsTaken(staged(file.name)) || isSameEntry(staged(file.name), placed(file.name));
}

bool Journal::isFinished() const {
    return isInPlace(m_incoming.back());
}

void Journal::verifyUndoable() const {
    // A journal that came with a download could otherwise move any file into the folder.
    if (stampOf(m_stage).value_or(platform::EntryStamp()).inode != m_stageInode)
        fail("The folder has been copied or moved to another disk since.");
    QStringList changed;
    QSet<QString> ours(m_newFolders.begin(), m_newFolders.end());
    for (const Incoming& file : m_incoming) {
        if (!isInPlace(file) || !pathIsTaken(placed(file.name)))
            continue;
        ours << file.name;
        const QFileInfo found(placed(file.name));
        if (!found.isFile() || std::cmp_not_equal(found.size(), file.size) || modifiedAt(found) != file.modified)
            changed << file.name;
    }
    for (const QString& name : m_outgoing) {
        const bool isBlocked = pathIsTaken(setAside(name)) && pathIsTaken(placed(name)) && !ours.contains(name);
        if (isBlocked && !isSameEntry(setAside(name), placed(name)))
            changed << name;
    }
    if (!changed.isEmpty())
        fail("These files have been saved since, and are left as they are: %1.", formatList(changed));
}

void Journal::undo() const {
    verifyUndoable();
    for (const auto& file : std::views::reverse(m_incoming)) {
        const QString path = placed(file.name);
        if (!isInPlace(file) || !pathIsTaken(path))
            continue;
        if (!pathIsTaken(staged(file.name)))
            move(path, staged(file.name));
        else if (!QFile::remove(path))
            fail("Cannot remove %1: %2.", path, systemError());
    }
    // One that holds a file of the user's stays.
    for (const QString& folder : std::views::reverse(m_newFolders))
        QDir().rmdir(placed(folder));
    sync();
    for (const QString& name : std::views::reverse(m_outgoing)) {
        if (pathIsTaken(setAside(name)) && !isSameEntry(setAside(name), placed(name)))
            move(setAside(name), placed(name));
    }
    sync();
}

} // namespace ws
