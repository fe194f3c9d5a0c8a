#pragma once

#include "core/voices/extract.h"
#include "core/voices/library_voice.h"

/// The user's voices, one folder each. An entry comes, moves and goes by one rename that never replaces another, so
/// any number of programs can use the library at once without a lock.
namespace ws::library {

QString folder();

/// Every entry, by name. A damaged one has a fault.
std::vector<LibraryVoice> list();

/// Throws if there is no such entry.
LibraryVoice find(const QString& name);

/// The path of an entry's weights. Throws if there is no such entry, or it has a fault.
QString pathOf(const QString& name);

/// `text` if it is an address or something is at that path; else the path of the voice of that name, if there is one.
QString resolve(const QString& text);

/// Throws unless a new entry can have this name.
void verifyNewName(const QString& name);

/// A name like `wanted` that a new entry can have.
QString freeName(const QString& wanted);

/// The voice and its voice.json as a new entry. The plan has the voice's notices, but not its questions.
ExportPlan planEntry(const NewVoice& voice, const QString& name);

void rename(const QString& name, const QString& newName);

/// Returns where in the trash the entry is now. Nothing is ever deleted.
QString moveToTrash(const QString& name);

} // namespace ws::library
