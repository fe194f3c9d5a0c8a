#include "core/platform/file.h"
#include "tests/platform/harness.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <thread>
#include <vector>

namespace ws::test {
namespace {

using namespace platform;
namespace fs = std::filesystem;

File must(File::Opened file, std::source_location place = std::source_location::current()) {
    expect(file.has_value(), place);
    return std::move(*file);
}

std::string readAt(const File& file, uint64_t offset, size_t size) {
    std::string text(size, '?');
    const auto got = file.read(offset, {reinterpret_cast<uint8_t*>(text.data()), size});
    expect(got.has_value());
    return text.substr(0, *got);
}

void writeAt(const File& file, uint64_t offset, std::string_view text) {
    expect(!file.write(offset, {reinterpret_cast<const uint8_t*>(text.data()), text.size()}));
}

std::vector<std::u8string> namesIn(const std::string& folder) {
    std::vector<std::u8string> names;
    for (const fs::directory_entry& entry : fs::directory_iterator(nativePath(folder)))
        names.push_back(entry.path().filename().u8string());
    std::ranges::sort(names);
    return names;
}

void readsByPosition(const std::string& folder) {
    writeText(folder + "/a", "0123456789");
    const File file = must(File::openToRead(folder + "/a"));
    expect(file.isRegular() && file.hasName() && file.stamp().size == 10);
    expect(readAt(file, 7, 2) == "78" && readAt(file, 0, 3) == "012");
    expect(readAt(file, 8, 5) == "89" && readAt(file, 10, 5).empty() && readAt(file, 99, 5).empty());
    expect(readAt(must(file.duplicate()), 4, 2) == "45");
    expect(static_cast<bool>(file.write(0, std::array<uint8_t, 1>{})));
}

void threadsShareAFile(const std::string& folder) {
    constexpr size_t block = 512;
    constexpr size_t blocksOfEach = 500;
    constexpr size_t threadCount = 4;
    const File file = must(File::create(folder + "/a"));
    std::atomic<size_t> right = 0;
    {
        std::vector<std::jthread> threads(threadCount);
        for (size_t number = 0; number < threadCount; ++number) {
            threads[number] = std::jthread([&, number] {
                for (size_t index = number; index < threadCount * blocksOfEach; index += threadCount) {
                    const std::string text(block, static_cast<char>('a' + index % 26));
                    writeAt(file, index * block, text);
                    right += readAt(file, index * block, block) == text ? 1 : 0;
                }
            });
        }
    }
    expect(right == threadCount * blocksOfEach);
}

void reachesPastFourGibibytes(const std::string& folder) {
    constexpr uint64_t distant = (uint64_t{1} << 32) + 5;
    const File file = must(File::create(folder + "/a"));
    expect(!file.resize(distant + 100));
    writeAt(file, 5, "near");
    writeAt(file, distant, "far!");
    expect(readAt(file, distant - 1, 5) == std::string("\0far!", 5) && readAt(file, 5, 4) == "near");
    expect(file.stamp().size == distant + 100);
}

void movesMoreThanOneCallTakes(const std::string& folder) {
    std::string text(40 << 20, 'x');
    for (size_t at = 0; at < text.size(); at += 4099)
        text[at] = static_cast<char>('a' + at % 23);
    const File file = must(File::create(folder + "/a"));
    writeAt(file, 3, text);
    expect(!file.finishWriteback(0, 0) && !file.sync());
    expect(readAt(file, 3, text.size() + 1) == text);
}

void namesTheCauseOfAFailure(const std::string& folder) {
    writeText(folder + "/a", "precious");
    expect(File::openToRead(folder + "/absent").error() == std::errc::no_such_file_or_directory);
    expect(File::create(folder + "/a").error() == std::errc::file_exists);
    expect(!must(File::openToRead(folder)).isRegular());
    expect(!checkWritable(folder) && checkWritable(folder + "/absent") == std::errc::no_such_file_or_directory);
    expect(freeBytesIn(folder) > 0U && !freeBytesIn(folder + "/absent"));
    expect(isOwn(folder + "/a") && isOwn(folder) && !isOwn(folder + "/absent"));
    expect(textOf(folder + "/a") == "precious");
}

void replacesAFileThatIsOpen(const std::string& folder) {
    const std::string path = folder + "/model";
    writeText(path, "old");
    {
        const File old = must(File::openToRead(path));
        // As in an export, the new file is still open too.
        const File fresh = must(File::create(folder + "/partial"));
        writeAt(fresh, 0, "fresh");
        const EntryStamp written = fresh.stamp();
        expect(!renameOver(folder + "/partial", path));
        syncFolder(folder);
        expect(readAt(old, 0, 9) == "old" && readAt(must(File::openToRead(path)), 0, 9) == "fresh");
        expect(stampOf(path) == written && !written.isSameFileAs(old.stamp()));
    }
    expect(namesIn(folder) == std::vector<std::u8string>{u8"model"} && textOf(path) == "fresh");
}

void aFailedReplacementKeepsWhatWasThere(const std::string& folder) {
    writeText(folder + "/model", "old");
    fs::create_directory(nativePath(folder + "/inner"));
    const File old = must(File::openToRead(folder + "/model"));
    expect(static_cast<bool>(renameOver(folder + "/absent", folder + "/model")));
    expect(static_cast<bool>(renameOver(folder + "/model", folder + "/inner")));
    expect(textOf(folder + "/model") == "old" && fs::is_directory(nativePath(folder + "/inner")));
    expect(namesIn(folder).size() == 2);
}

void refusesToReplace(const std::string& folder) {
    writeText(folder + "/a", "new");
    writeText(folder + "/b", "precious");
    fs::create_directory(nativePath(folder + "/empty"));
    fs::create_directory(nativePath(folder + "/other"));
    expect(renameWithoutReplacing(folder + "/a", folder + "/b") == std::errc::file_exists);
    expect(renameWithoutReplacing(folder + "/other", folder + "/empty") == std::errc::file_exists);
    expect(!renameWithoutReplacing(folder + "/a", folder + "/other/c"));
    expect(!renameWithoutReplacing(folder + "/other", folder + "/moved"));
    expect(textOf(folder + "/b") == "precious" && textOf(folder + "/moved/c") == "new" && !stampOf(folder + "/a"));
}

void aDeletedFileStaysReadable(const std::string& folder) {
    {
        const File file = must(File::create(folder + "/spool"));
        expect(fs::remove(nativePath(folder + "/spool")));
        writeAt(file, 0, "kept");
        expect(readAt(file, 0, 9) == "kept");
    }
    expect(namesIn(folder).empty());
}

void stampsTellFilesAndWritesApart(const std::string& folder) {
    writeText(folder + "/a", "one");
    writeText(folder + "/b", "one");
    const EntryStamp before = stampOf(folder + "/a").value_or(EntryStamp());
    expect(stampBehind(folder + "/./a") == before && stampOf(folder + "/b") != before && stampOf(folder).has_value());
    fs::last_write_time(nativePath(folder + "/a"), fs::file_time_type::clock::now() - std::chrono::hours(1));
    const EntryStamp after = stampOf(folder + "/a").value_or(EntryStamp());
    expect(after.isSameFileAs(before) && after.size == 3 && after.modified != before.modified);
}

void takesLongAndForeignPaths(const std::string& folder) {
    const std::string name = "Ωμέγα 模型 🦙";
    std::string deep = folder;
    while (deep.size() < 700) {
        deep += '/' + name + std::string(40, 'x');
        expect(fs::create_directory(nativePath(deep)));
    }
    writeAt(must(File::create(deep + "/a")), 0, "text");
    expect(!renameWithoutReplacing(deep + "/a", deep + '/' + name));
    writeAt(must(File::create(deep + "/b")), 0, "other");
    File old = must(File::openToRead(deep + "/../" + name + std::string(40, 'x') + '/' + name));
    expect(!renameOver(deep + "/b", deep + '/' + name));
    expect(readAt(old, 0, 9) == "text" && textOf(deep + '/' + name) == "other");
    expect(namesIn(folder).front().starts_with(u8"Ωμέγα 模型 🦙"));
    expect(fs::create_directory(nativePath(deep + "/Ωμέγα")) && fs::create_directory(nativePath(deep + "/other")));
    expect(foldersStartingWith(deep, "Ω") == std::vector<std::string>{"Ωμέγα"});
    expect(!checkWritable(deep) && freeBytesIn(deep).has_value() && isOwn(deep) && FileLock(deep + "/lock").isHeld());
    old = {};
    removeTree(folder + '/' + name + std::string(40, 'x'));
    expect(namesIn(folder).empty());
}

void aLockHasOneHolder(const std::string& folder) {
    const std::string path = folder + "/probes";
    FileLock first(path);
    expect(first.isHeld() && !FileLock(path).isHeld() && FileLock(path).isHeldByAnother());
    // A probe file is read and written while it is locked.
    writeAt(must(File::openToLock(path)), 0, "line");
    expect(readAt(must(File::openToRead(path)), 0, 9) == "line");
    first = {};
    expect(FileLock(path).isHeld());
    expect(FileLock(folder + "/absent/lock").failure() == std::errc::no_such_file_or_directory);
}

} // namespace

std::span<const Case> fileCases() {
    static constexpr auto cases = std::to_array<Case>({
        {"reads by position", readsByPosition},
        {"threads share a file", threadsShareAFile},
        {"reaches past 4 GiB", reachesPastFourGibibytes},
        {"moves more than one call takes", movesMoreThanOneCallTakes},
        {"names the cause of a failure", namesTheCauseOfAFailure},
        {"replaces a file that is open", replacesAFileThatIsOpen},
        {"a failed replacement keeps what was there", aFailedReplacementKeepsWhatWasThere},
        {"refuses to replace", refusesToReplace},
        {"a deleted file stays readable", aDeletedFileStaysReadable},
        {"stamps tell files and writes apart", stampsTellFilesAndWritesApart},
        {"takes long and foreign paths", takesLongAndForeignPaths},
        {"a lock has one holder", aLockHasOneHolder},
    });
    return cases;
}

} // namespace ws::test
