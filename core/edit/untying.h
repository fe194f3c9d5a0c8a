#pragma once

#include "core/edit/edit.h"
#include "core/naming/tying.h"

/// Giving a model a head apart from its embeddings.
namespace ws {

/// Why a model that shares one matrix cannot have the two apart, as a clause, or nothing.
QString whyNotUntied(const Model& model, const Tying& tying);

/// After the head or the embeddings got values of their own: if both are stored, the config stops tying them.
void untieIfBothAreStored(Draft& draft, const Tying& before);

/// What could keep a model that was untied from loading.
QStringList untyingRisks(const Model& before, const Model& after);

} // namespace ws
