#include "core/io/journal.h"
#include "tests/fuzz/exercise.h"
#include "tests/fuzz/scratch.h"
#include "tests/fuzz/seeds.h"
#include "tests/fuzz/targets.h"

#include <QDateTime>
#include <QDir>
#include <QDirIterator>

namespace ws::fuzz {
namespace {

/// Stands for the number of the stage, which is another in each process.
constexpr std::string_view inodeMark = "777";

/// An export that was killed half way. Each file holds its own name.
class KilledExport {
public:
    KilledExport() {
        layOut();
        Journal::write(stage, {}, {"b"});
        const std::string journal = InputFile::open(Journal::pathIn(stage))->readUpTo(0, 1024);
        inode = JsonDocument::parse(journal)->root()["inode"].raw();
    }

    void layOut() const {
        // The stage itself stays, and so keeps its number.
        for (const QString& path : entries(QDir::Files))
            QFile::remove(path);
        for (const QString& path : entries(QDir::Dirs)) {
            if (path != stage)
                QDir(path).removeRecursively();
        }
        for (const QString& name : names) {
            QFile file(writeScratch("export/" + name, name.toStdString()));
            require(file.open(QFile::Append) &&
                        file.setFileTime(QDateTime::fromMSecsSinceEpoch(2000), QFile::FileModificationTime),
                    "a file's time can be set");
        }
    }

    bool hasEveryFile() const {
        QStringList lost = names;
        for (const QString& path : entries(QDir::Files))
            lost.removeAll(QString::fromStdString(InputFile::open(path)->readUpTo(0, 64)));
        return lost.isEmpty();
    }

    bool isUntouched() const {
        return entries(QDir::Files).size() == names.size() + 1 &&
               std::ranges::all_of(names, [this](const QString& name) { return QFile::exists(folder + '/' + name); });
    }

    QString folder = scratchPath("export");
    QString stage = folder + "/stage";
    QStringList names{"a", "kept", "sub/c", "stage/old/a", "stage/old/config.json", "stage/new/b", "stage/new/sub/e"};
    std::string inode;

private:
    QStringList entries(QDir::Filter kind) const {
        QStringList paths;
        for (QDirIterator entry(folder, kind | QDir::Hidden | QDir::NoDotAndDotDot, QDirIterator::Subdirectories);
             entry.hasNext();)
            paths << entry.next();
        return paths;
    }
};

/// Undoing moves real files, so this does not rely on the check that is being tested.
void requireInnerNames(const Journal& journal, const std::string& text) {
    QStringList names = journal.names();
    const JsonPtr json = JsonDocument::parse(text);
    for (const Json folder : json->root()["new_folders"].children())
        names << QString::fromUtf8(folder.string());
    for (const QString& name : std::as_const(names))
        require(!name.isEmpty() && !name.contains(QChar(0)) && !('/' + name + '/').contains("/../"),
                "a journal's names stay in its folder");
}

bool runJournal(std::string_view input) {
    static const KilledExport killed;
    std::string text(input);
    if (const size_t mark = text.find(inodeMark); mark != std::string::npos)
        text.replace(mark, inodeMark.size(), killed.inode);
    writeScratch(Journal::pathIn("export/stage"), text);
    std::optional<Journal> journal;
    if (!succeeds([&] { journal = Journal::read(killed.stage); }) || !journal)
        return false;
    requireInnerNames(*journal, text);
    journal->concerns("sub/c");
    if (journal->isFinished())
        return true;
    const bool isUndone = succeeds([&] { journal->undo(); });
    if (!killed.isUntouched()) {
        require(killed.hasEveryFile(), "undoing loses no file");
        killed.layOut();
    }
    return isUndone;
}

Seeds journalSeeds() {
    const std::string start = R"({"weightsmith_journal":1,"inode":)" + std::string(inodeMark);
    return {start +
                R"(,"outgoing":["config.json","a"],"incoming":[{"name":"a","bytes":1,"modified":2000},)"
                R"({"name":"sub/c","bytes":5,"modified":2000},{"name":"sub/e"},{"name":"b"}],"new_folders":["sub"]})",
            start + R"(,"outgoing":["kept"],"incoming":[{"name":"a","bytes":1,"modified":2000}],"new_folders":[]})"};
}

} // namespace

Target journalTarget() {
    return {"journal", runJournal, journalSeeds, 100};
}

} // namespace ws::fuzz
