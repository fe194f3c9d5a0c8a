#pragma once

#include <QString>

#include <cstdint>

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

/// Swaps two directory entries in one step.
bool exchange(const QString& first, const QString& second);

} // namespace ws::platform
