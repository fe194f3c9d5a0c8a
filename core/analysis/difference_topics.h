#pragma once

#include "core/analysis/differences.h"

/// The parts of listDifferences().
namespace ws {

/// Each of these two throws why it can compare nothing.
void compareSettings(const Model& model, const Model& reference, DifferenceList& list);
void compareTokens(const Model& model, const Model& reference, DifferenceList& list);

/// Says whether a key, or a path in a JSON file, is to be compared.
using NameFilter = std::function<bool(std::string_view)>;

/// A number that has another type differs too, since llama.cpp refuses a key of the wrong type.
void compareKeys(const Metadata& ours, const Metadata& theirs, const NameFilter& isWanted, DifferenceList& list);

/// The settings in the JSON file of this name. Layout, the order of keys and the spelling of numbers do not count. A
/// file that only one side has, or that cannot be read, gets a note. True if it was compared.
bool compareJsonFiles(const Model& model, const Model& reference, const QString& name, const NameFilter& isWanted,
                      DifferenceList& list);

/// The same for two objects of the file `name`.
void compareJson(Json ours, Json theirs, const QString& name, const NameFilter& isWanted, DifferenceList& list);

/// One line that is the same for equal values.
std::string canonicalText(Json value);

} // namespace ws
