#include "core/io/stage.h"

#include "core/base/error.h"
#include "core/io/journal.h"
#include "core/io/output_file.h"

#include <QDir>
#include <QDirIterator>
#include <QRandomGenerator>

namespace ws {
namespace {

constexpr auto stagePrefix = ".weightsmith-stage-";

/// Its export holds this for as long as it lives.
QString lockOf(const QString& stage) {
    return stage + "/lock";
}

/// Every opening of a model asks this, so it looks at nothing but names.
QStringList stagesIn(const QString& folder) {
    QStringList stages;
    for (const std::string& name : platform::foldersStartingWith(folder.toStdString(), stagePrefix))
        stages << folder + '/' + QString::fromStdString(name);
    return stages;
}

/// What a failure leaves here, the next run removes.
void removeStage(const QString& stage, platform::FileLock& lock) {
    if (pathIsTaken(Journal::pathIn(stage)) && !QFile::remove(Journal::pathIn(stage)))
        return;
    // NFS cannot remove a folder that holds an open file.
    lock = {};
    platform::removeTree(stage.toStdString());
}

QString whereTheFilesAre(const QString& stage) {
    return msg("Old files that were set aside are in %1, and new ones that were not yet in place are in %2. Take out "
               "what you want to keep, and then delete %3.",
               Journal::oldFilesIn(stage), Journal::newFilesIn(stage), stage);
}

/// Clears a stage away if its export has died, and says whether something had to be undone.
bool clearAway(const QString& stage) {
    // In a shared folder, a journal of somebody else's making could have our own files removed.
    const bool isOwn = platform::isOwn(stage.toStdString());
    platform::FileLock lock = isOwn ? platform::FileLock(lockOf(stage).toStdString()) : platform::FileLock();
    const QString reason = isOwn ? systemError(lock.failure()) : msg("it belongs to another user");
    const std::optional<Journal> journal = Journal::read(stage);
    const bool isHalfDone = journal && !journal->isFinished();
    if (!lock.isHeld()) {
        if (isHalfDone && journal->replacesAnything() && lock.isHeldByAnother())
            throw Error(msg("Another export is replacing files in %1. Try again when it has finished.",
                            QFileInfo(stage).path()),
                        Error::Kind::SourceChanged);
        if (isHalfDone && journal->replacesAnything())
            fail("Cannot write in %1: %2.", stage, reason);
        return false;
    }
    if (isHalfDone)
        journal->undo();
    removeStage(stage, lock);
    return isHalfDone;
}

/// The same, with a sentence for the user. A failure matters only if the stage concerns `name` in its folder.
QStringList recover(const QString& stage, const QString& name) {
    const QString folder = QFileInfo(stage).path();
    const Result<bool> wasUndone = attempt([&] { return clearAway(stage); });
    if (wasUndone && *wasUndone)
        return {msg("An export to %1 was interrupted while it put its files in place. That has now been undone, and "
                    "the files are as they were before it.",
                    folder)};
    if (wasUndone)
        return {};
    const auto journal = attempt([&] { return Journal::read(stage); });
    if (journal ? !*journal || !(*journal)->concerns(name) : name.contains('/'))
        return {};
    if (wasUndone.error().kind() == Error::Kind::SourceChanged)
        throw Error(wasUndone.error());
    fail("An export to %1 was interrupted while it put its files in place, and cannot be undone. %2 %3", folder,
         wasUndone.error().message(), whereTheFilesAre(stage));
}

} // namespace

Stage::Stage(const QString& folder) : m_folder(folder) {
    // Until it is locked, another process may take a stage for a dead one and remove it.
    constexpr int mostTries = 5;
    for (int tries = 1;; ++tries) {
        m_path = folder + '/' + stagePrefix + QString::number(QRandomGenerator::system()->generate64(), 16);
        if (!QDir().mkdir(m_path))
            fail("Cannot write in the folder %1: %2.", folder, systemError());
        m_lock = platform::FileLock(lockOf(m_path).toStdString());
        const QString reason = m_lock.failure() ? systemError(m_lock.failure()) : msg("another program is clearing it");
        if (m_lock.isHeld() && pathIsTaken(lockOf(m_path)))
            return;
        removeStage(m_path, m_lock);
        if (tries == mostTries)
            fail("Cannot write in the folder %1: %2.", folder, reason);
    }
}

Stage::~Stage() {
    if (!m_holdsOldFiles)
        removeStage(m_path, m_lock);
}

QString Stage::prepare(const QString& name) const {
    QString path = Journal::newFilesIn(m_path) + '/' + name;
    makeFolders(QFileInfo(path).path());
    return path;
}

// Each export writes its journal before it looks for others, so of two at least one sees the other.
void Stage::verifyAlone(const QStringList& names) const {
    for (const QString& other : stagesIn(m_folder)) {
        if (other == m_path)
            continue;
        const auto journal = attempt([&] { return Journal::read(other); }).value_or(std::nullopt);
        const auto isOurs = [&](const QString& name) { return names.contains(name); };
        if (journal && journal->replacesAnything() && !journal->isFinished() &&
            std::ranges::any_of(journal->names(), isOurs))
            fail("Another export is replacing the same files in %1. Nothing was written.", m_folder);
    }
}

void Stage::publish(const QStringList& outgoing, const QStringList& incoming, const std::function<void()>& verify) {
    for (QDirIterator inner(Journal::newFilesIn(m_path), QDir::Dirs | QDir::Hidden | QDir::NoDotAndDotDot,
                            QDirIterator::Subdirectories);
         inner.hasNext();)
        syncFolder(inner.next());
    const Journal journal = Journal::write(m_path, outgoing, incoming);
    verifyAlone(journal.names());
    verify();
    const Result<void> outcome = attempt([&] { journal.carryOut(); });
    if (outcome || journal.isFinished())
        return;
    if (const Result<void> undone = attempt([&] { journal.undo(); }); !undone) {
        m_holdsOldFiles = true;
        fail("%1 The folder could not be put back as it was. %2 Opening it tries that again. %3",
             outcome.error().message(), undone.error().message(), whereTheFilesAre(m_path));
    }
    throw Error(outcome.error());
}

QStringList undoInterruptedExports(const QString& path) {
    // A journal lies in a model's folder, and a pipeline's lies one further up from the files.
    const int lowest = QFileInfo(path).isDir() ? 0 : 1;
    QStringList notices;
    for (int up = lowest; up <= lowest + 1 && up <= path.count('/'); ++up) {
        const QString folder = path.section('/', 0, -1 - up);
        for (const QString& stage : stagesIn(folder))
            notices += recover(stage, path.mid(folder.size() + 1));
    }
    return notices;
}

bool isStagePath(const QString& path) {
    return path.contains('/' + QString(stagePrefix));
}

} // namespace ws
