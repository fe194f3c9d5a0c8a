#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <system_error>
#include <vector>

/// Every call to the operating system that Qt lacks. `posix/` and `windows/` each implement these headers, without Qt,
/// so that they can be tested where no Qt is at hand. Paths are UTF-8, with forward slashes.
///
/// This header is about the entries of folders, and file.h about open files.
namespace ws::platform {

/// What tells a file from another one, or from itself after a write.
struct EntryStamp {
    uint64_t device = 0;
    uint64_t inode = 0;
    uint64_t size = 0;
    int64_t modified = 0; ///< as fine as the system tells; it serves only to be compared

    bool operator==(const EntryStamp&) const = default;
    bool isSameFileAs(const EntryStamp& other) const { return device == other.device && inode == other.inode; }
};

/// The form in which the system takes a path of any length.
std::filesystem::path nativePath(const std::string& path);

/// Of a link itself. Nothing if there is no such entry.
std::optional<EntryStamp> stampOf(const std::string& path);

/// Of what the path leads to, through any links.
std::optional<EntryStamp> stampBehind(const std::string& path);

/// The names of the folders in `folder` that start with `prefix`, without links. It looks at no other entry.
std::vector<std::string> foldersStartingWith(const std::string& folder, const std::string& prefix);

/// Removes a folder with all that is in it, as far as it can. It follows no link.
void removeTree(const std::string& folder);

/// Whether the entry belongs to the user that this process runs as.
bool isOwn(const std::string& path);

/// Fails with `file_exists` if `to` is taken.
std::error_code renameWithoutReplacing(const std::string& from, const std::string& to);

/// Puts a file in the place of any that is at `to`. A link is replaced, never followed. A File that has the old one
/// open goes on reading its old contents.
std::error_code renameOver(const std::string& from, const std::string& to);

/// Why files cannot be made in the folder, if they cannot.
std::error_code checkWritable(const std::string& folder);

/// Nothing if the disk does not say, as some network and FUSE file systems do not.
std::optional<uint64_t> freeBytesIn(const std::string& folder);

/// Makes the names in a folder survive a power loss, where the file system can.
void syncFolder(const std::string& folder);

/// The home folder of a user, or nothing.
std::string homeOf(const std::string& user);

} // namespace ws::platform
