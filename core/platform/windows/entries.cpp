#include "core/platform/entries.h"

#include "core/platform/windows/handles.h"

#include <aclapi.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <random>

namespace ws::platform {
namespace {

/// Replaces `to` in one step even while it is open. NTFS can do that from Windows 10 on; FAT and most shares cannot.
bool renameAsPosixDoes(const std::string& from, const std::string& to) {
    constexpr auto fileRenameInfoEx = static_cast<FILE_INFO_BY_HANDLE_CLASS>(22);
    constexpr DWORD replaceIfExists = 1;
    constexpr DWORD posixSemantics = 2;
    // FILE_RENAME_INFO with its flags, which older headers lack.
    struct Request {
        DWORD flags;
        HANDLE rootDirectory;
        DWORD nameBytes;
        std::array<wchar_t, 1 << 15> name;
    };
    const std::wstring target = nativePath(to).native();
    const auto request = std::make_unique<Request>();
    const OwnedHandle file = owned(openEntry(from, DELETE, OPEN_EXISTING, FILE_FLAG_OPEN_REPARSE_POINT));
    if (!file || target.size() >= request->name.size())
        return false;
    request->flags = replaceIfExists | posixSemantics;
    request->nameBytes = static_cast<DWORD>(target.size() * sizeof(wchar_t));
    std::ranges::copy(target, request->name.begin());
    const auto bytes = static_cast<DWORD>(offsetof(Request, name) + request->nameBytes + sizeof(wchar_t));
    return ::SetFileInformationByHandle(file.get(), fileRenameInfoEx, request.get(), bytes);
}

/// A file that is open cannot be replaced there, but it can be renamed. It is deleted when its last reader closes it.
std::error_code renameOverOpenFile(const std::string& from, const std::string& to) {
    const std::string aside = to + ".replaced-" + std::to_string(std::random_device()());
    if (const std::error_code failure = renameWithoutReplacing(to, aside))
        return failure;
    const std::error_code failure = renameWithoutReplacing(from, to);
    if (failure)
        renameWithoutReplacing(aside, to);
    else
        ::DeleteFileW(nativePath(aside).c_str());
    return failure;
}

struct FoundEntry {
    std::string name;
    bool isFolder; ///< and no link to one
};

/// MinGW's directory_iterator stops at 260 characters, so this asks Windows itself.
std::vector<FoundEntry> entriesIn(const std::string& folder) {
    std::vector<FoundEntry> entries;
    WIN32_FIND_DATAW found{};
    const HANDLE search = ::FindFirstFileW(nativePath(folder + "/*").c_str(), &found);
    if (search == INVALID_HANDLE_VALUE)
        return entries;
    do {
        const std::u8string name = std::filesystem::path(found.cFileName).u8string();
        const DWORD kind = found.dwFileAttributes & (FILE_ATTRIBUTE_DIRECTORY | FILE_ATTRIBUTE_REPARSE_POINT);
        if (name != u8"." && name != u8"..")
            entries.push_back({{name.begin(), name.end()}, kind == FILE_ATTRIBUTE_DIRECTORY});
    } while (::FindNextFileW(search, &found));
    ::FindClose(search);
    return entries;
}

/// Whether the first field of what the process's token says about `subject` is this account.
bool tokenNames(TOKEN_INFORMATION_CLASS subject, PSID account) {
    HANDLE token = nullptr;
    if (!::OpenProcessToken(::GetCurrentProcess(), TOKEN_QUERY, &token))
        return false;
    const OwnedHandle closer = owned(token);
    struct {
        PSID account;
        std::array<std::byte, 2 * SECURITY_MAX_SID_SIZE> rest;
    } answer{};
    DWORD bytes = 0;
    return ::GetTokenInformation(token, subject, &answer, sizeof answer, &bytes) && ::EqualSid(answer.account, account);
}

} // namespace

// The prefix \\?\ lifts the limit of 260 characters. It also stops Windows from resolving slashes and dots.
std::filesystem::path nativePath(const std::string& path) {
    const std::filesystem::path given(std::u8string(path.begin(), path.end()));
    std::wstring full(::GetFullPathNameW(given.c_str(), 0, nullptr, nullptr), L'\0');
    full.resize(::GetFullPathNameW(given.c_str(), static_cast<DWORD>(full.size()), full.data(), nullptr));
    if (full.empty() || full.starts_with(LR"(\\?\)") || full.starts_with(LR"(\\.\)"))
        return full;
    return full.starts_with(LR"(\\)") ? LR"(\\?\UNC)" + full.substr(1) : LR"(\\?\)" + full;
}

std::optional<EntryStamp> stampOf(const std::string& path) {
    return stampFrom(owned(openEntry(path, FILE_READ_ATTRIBUTES, OPEN_EXISTING, FILE_FLAG_OPEN_REPARSE_POINT)).get());
}

std::optional<EntryStamp> stampBehind(const std::string& path) {
    return stampFrom(owned(openEntry(path, FILE_READ_ATTRIBUTES, OPEN_EXISTING)).get());
}

std::vector<std::string> foldersStartingWith(const std::string& folder, const std::string& prefix) {
    std::vector<std::string> names;
    for (const FoundEntry& entry : entriesIn(folder)) {
        if (entry.isFolder && entry.name.starts_with(prefix))
            names.push_back(entry.name);
    }
    return names;
}

void removeTree(const std::string& folder) {
    for (const FoundEntry& entry : entriesIn(folder)) {
        const std::string path = folder + '/' + entry.name;
        if (entry.isFolder)
            removeTree(path);
        else if (!::DeleteFileW(nativePath(path).c_str()))
            ::RemoveDirectoryW(nativePath(path).c_str()); // a link to a folder
    }
    ::RemoveDirectoryW(nativePath(folder).c_str());
}

bool isOwn(const std::string& path) {
    const OwnedHandle entry = owned(openEntry(path, READ_CONTROL, OPEN_EXISTING, FILE_FLAG_OPEN_REPARSE_POINT));
    PSID owner = nullptr;
    PSECURITY_DESCRIPTOR descriptor = nullptr;
    if (!entry || ::GetSecurityInfo(entry.get(), SE_FILE_OBJECT, OWNER_SECURITY_INFORMATION, &owner, nullptr, nullptr,
                                    nullptr, &descriptor) != ERROR_SUCCESS)
        return false;
    // What an administrator makes belongs to the group of administrators, which is then the token's owner.
    const bool isOurs = owner && (tokenNames(TokenUser, owner) || tokenNames(TokenOwner, owner));
    ::LocalFree(descriptor);
    return isOurs;
}

std::error_code renameWithoutReplacing(const std::string& from, const std::string& to) {
    return errorOf(::MoveFileExW(nativePath(from).c_str(), nativePath(to).c_str(), MOVEFILE_WRITE_THROUGH));
}

std::error_code renameOver(const std::string& from, const std::string& to) {
    const std::filesystem::path target = nativePath(to);
    const DWORD attributes = ::GetFileAttributesW(target.c_str());
    // Neither a folder nor a read-only file may be moved aside.
    if (attributes != INVALID_FILE_ATTRIBUTES && (attributes & (FILE_ATTRIBUTE_DIRECTORY | FILE_ATTRIBUTE_READONLY)))
        return {ERROR_ACCESS_DENIED, std::system_category()};
    if (renameAsPosixDoes(from, to))
        return {};
    const std::error_code failure = errorOf(
        ::MoveFileExW(nativePath(from).c_str(), target.c_str(), MOVEFILE_REPLACE_EXISTING | MOVEFILE_WRITE_THROUGH));
    const bool mayBeOpen = failure.value() == ERROR_ACCESS_DENIED || failure.value() == ERROR_SHARING_VIOLATION;
    return mayBeOpen && attributes != INVALID_FILE_ATTRIBUTES ? renameOverOpenFile(from, to) : failure;
}

std::error_code checkWritable(const std::string& folder) {
    return errorOf(owned(openEntry(folder, FILE_ADD_FILE, OPEN_EXISTING)) != nullptr);
}

std::optional<uint64_t> freeBytesIn(const std::string& folder) {
    ULARGE_INTEGER available{};
    ULARGE_INTEGER total{};
    // A share is only accepted with a backslash at its end.
    if (!::GetDiskFreeSpaceExW(nativePath(folder + '/').c_str(), &available, &total, nullptr) || total.QuadPart == 0)
        return std::nullopt;
    return available.QuadPart;
}

void syncFolder(const std::string& folder) {
    if (const OwnedHandle entry = owned(openEntry(folder, GENERIC_WRITE, OPEN_EXISTING)))
        ::FlushFileBuffers(entry.get());
}

std::string homeOf(const std::string&) {
    return {};
}

} // namespace ws::platform
