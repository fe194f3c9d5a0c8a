#pragma once

#include "core/edit/quantize/quantize.h"
#include "core/export/export.h"

/// What a front proposes for an export before the user has said.
namespace ws {

/// Beside the model, unless that is no place for results.
QString suggestedFolder(const Model& model);

/// A name without an extension for this conversion of a model. `name` is what its changes have made of its own.
QString suggestedStem(const Model& model, const QString& name, const Conversion& conversion);

/// "llama-F16" becomes "llama-Q4_K_M": by the preset that was asked for, whatever fallbacks have made of the label.
QString nameAfterQuantizing(const QString& name, const QuantRecipe& recipe, const QuantPlan& plan);

/// Those that can hold the conversion, the most natural first.
std::vector<Format> formatsFor(const Model& model, const Conversion& conversion);

/// The largest usual limit of a shard that still divides the model, as parseSize() reads it.
QString suggestedShardSize(const Model& model);

/// Whether the conversion writes every tensor under its own name.
bool isWholeModel(const Conversion& conversion);

/// Whether the plan for a whole `model` leaves none of its changes behind. Another format drops its keys, and a single
/// file its config.
bool carriesEveryChange(const ExportPlan& plan, const Model& model);

} // namespace ws
