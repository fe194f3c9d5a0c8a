#pragma once

#include <QString>

#include <cstdint>
#include <utility>

/// The calls that only Linux has. Each reports when it cannot help, and its caller then takes a portable way.
namespace ws::platform {

/// A file in `folder` that has no name and vanishes with the process, or -1.
int openUnnamed(const QString& folder);

/// Gives an unnamed file its name. Sets errno on failure.
bool linkUnnamed(int descriptor, const QString& path);

/// Copies inside the kernel and returns how many bytes it managed.
uint64_t copyRange(int from, uint64_t fromOffset, int to, uint64_t toOffset, uint64_t size);

/// Starts writing a range to the disk.
void startWriteback(int descriptor, uint64_t offset, uint64_t size);

/// Waits until a range is on the disk and drops it from the cache. False, with errno, when the disk refused it.
bool finishWriteback(int descriptor, uint64_t offset, uint64_t size);

/// When the file was last written, as finely as the system tells. It serves only to be compared with itself.
std::pair<int64_t, int64_t> modificationTime(int descriptor);

/// Swaps two directory entries in one step.
bool exchange(const QString& first, const QString& second);

/// For a child between fork and exec: gives it a process group of its own, and has it killed when `parent` ends.
void tieChildTo(qint64 parent);

/// Kills such a child and whatever it has started.
void killGroupOf(qint64 child);

} // namespace ws::platform
