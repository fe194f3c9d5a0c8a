#pragma once

#include "core/export/export.h"

/// What an export does to the files that are already where it goes. Each function fills in the plan's `superseded`,
/// `found`, questions and notices, or throws. None writes.
namespace ws {

/// For a plan whose result is a folder. Companions that are there already leave the model, and stay as they are.
void planIntoFolder(ExportPlan& plan);

/// For a plan whose result is a file or loose shards, and whose name was given as `typedName`. Of the model's
/// companions only those remain that must be written together with the weights.
void planAmongFiles(ExportPlan& plan, const QString& typedName);

/// The weight files and indexes in the plan's folder that a loader could take for the result, or in its place.
QStringList rivalWeightsOf(const ExportPlan& plan);

/// Notes that `name` in the plan's folder is replaced or removed, if it exists.
void supersede(ExportPlan& plan, const QString& name);

/// The names of all that the plan will write, before its files are laid out.
QStringList namesWrittenBy(const ExportPlan& plan);

/// Whether loaders start from a file of this name, and so find no model while it is away.
bool isConfigName(const QString& name);

} // namespace ws
