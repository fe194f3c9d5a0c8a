#include "core/edit/quantize/quantize.h"

#include "core/analysis/type_trials.h"
#include "core/base/grouped_messages.h"
#include "core/base/hints.h"
#include "core/edit/encode/retype.h"
#include "core/edit/pack/packing_error.h"
#include "core/edit/quantize/type_chooser.h"
#include "core/edit/tensors/selection.h"

namespace ws {
namespace {

/// Eight bits lose too little for a search to matter.
bool usesImportance(Type type) {
    return type->isBlock() && type->bitsPerWeight() < 8;
}

/// Gives each retyping its importance, where the matrix has one.
void weigh(const ImportanceMatrix& matrix, std::vector<Retyping>& retypings, QuantPlan& plan, QStringList& notices) {
    const QString file = fileNameOf(matrix.path);
    const auto isMeasured = [&](const QuantRow& row) { return matrix.byTensor.contains(row.source->name); };
    if (std::ranges::none_of(plan.rows, isMeasured)) {
        plan.errors << msg("%1 has no entry for any tensor of this model. Was it measured on another?", file);
        return;
    }
    GroupedMessages misfits;
    GroupedMessages absent;
    for (Retyping& retyping : retypings) {
        QuantRow& row = plan.rows[retyping.position];
        const Shape& shape = row.source->data.shape;
        const auto entry = matrix.byTensor.find(row.source->name);
        if (!usesImportance(row.type) || unrounded(row.source->data).type == row.type)
            continue;
        if (entry == matrix.byTensor.end()) {
            // llama-imatrix leaves these two out unless it is asked.
            if (!row.identity.isHead() && row.identity.family != Family::Embeddings && !row.type->needsImportance())
                absent.add(msg("%1 has no entry for these tensors, so they are quantized without one", file),
                           row.source->name);
        } else if (entry->second->size() != importanceLength(shape)) {
            misfits.add(msg("%1 was measured on a model of another size: its entries do not fit these tensors", file),
                        row.source->name);
        } else {
            retyping.importance = entry->second;
            row.hasImportance = true;
        }
    }
    plan.errors += misfits.messages();
    notices += absent.messages();
    if (plan.errors.isEmpty() && std::ranges::none_of(plan.rows, &QuantRow::hasImportance))
        notices << msg("%1 has no effect, as none of its tensors is quantized to fewer than 8 bits.", file);
}

/// The keys that llama-quantize writes, with no folder in any name.
void recordImportance(Metadata& keys, const ImportanceMatrix* matrix) {
    std::erase_if(keys.entries,
                  [](const Metadata::Entry& entry) { return entry.key.starts_with("quantize.imatrix."); });
    if (!matrix)
        return;
    keys.setString("quantize.imatrix.file", fileNameOf(matrix->path).toStdString());
    if (!matrix->dataset.empty())
        keys.setString("quantize.imatrix.dataset", matrix->dataset.substr(matrix->dataset.find_last_of("/\\") + 1));
    keys.set("quantize.imatrix.entries_count",
             Value::ofNumber(ValueType::U32, static_cast<uint32_t>(matrix->byTensor.size())));
    if (matrix->chunks > 0)
        keys.set("quantize.imatrix.chunks_count",
                 Value::ofNumber(ValueType::U32, static_cast<uint32_t>(matrix->chunks)));
}

WantedLabel wantedLabel(const Model& model, const QuantRecipe& recipe, const QuantPlan& plan) {
    double balance = 0;
    for (const QuantRow& row : plan.rows)
        balance += static_cast<double>(row.source->data.elements()) * (row.isDeparture ? -1 : 1);
    const bool isThatMix = balance > 0;
    if (recipe.like)
        return {recipe.like->label, isThatMix};
    if (!recipe.preset)
        return {gguf::fileTypeOf(model), isThatMix};
    // Without its upgrades a medium or large mix is not that.
    return {recipe.isPure ? gguf::fileTypeFor(recipe.preset->type) : recipe.preset->label, isThatMix};
}

void record(Draft& draft, const QuantRecipe& recipe, const ImportanceMatrix* importance, const QuantPlan& plan) {
    Metadata& keys = draft.model.metadata();
    const auto isOldBlock = [](const QuantRow& row) { return !row.values && row.type->isBlock(); };
    // An earlier matrix still stands behind the blocks that are left.
    if (const bool isUsed = std::ranges::any_of(plan.rows, &QuantRow::hasImportance);
        isUsed || std::ranges::none_of(plan.rows, isOldBlock))
        recordImportance(keys, isUsed ? importance : nullptr);
    draft.model.pendingOperation = "quantize";
    draft.steps << (recipe.like     ? msg("quantize %1", recipe.like->describe())
                    : recipe.preset ? msg("quantize to %1", recipe.preset->name)
                                    : msg("quantize by rules"));
}

void sumUp(const Model& model, QuantPlan& plan) {
    const Model& result = *plan.edit.result;
    std::unordered_map<uint64_t, const Tensor*> byId;
    for (const TensorPtr& tensor : result.tensors) {
        byId[tensor->id] = tensor.get();
        plan.after.add(*tensor);
    }
    for (QuantRow& row : plan.rows) {
        if (!row.values)
            continue;
        const Tensor& converted = *byId.at(row.source->id);
        row.values = {unrounded(row.source->values()), converted.values()};
        row.bytes = converted.storedSize();
    }
    plan.label = gguf::fileTypeOf(result);
    plan.filesBefore = fileSizesOf(model);
    plan.filesAfter = fileSizesOf(result);
    if (const ModelPtr projector = result.pendingProjector())
        plan.projectorBytes = fileSizesOf(*projector).total;
}

} // namespace

QString QuantRow::explanation() const {
    const char* fallback = wanted->kind == TypeKind::Packed ? "kept: does not fit %1" : "fallback from %1";
    const QString text = isFallback() ? msg(fallback, wanted->name) : reason;
    return hasImportance ? msg("%1, with importance", text) : text;
}

QString QuantPlan::describeSize() const {
    const QString text = msg("%1 → %2, %3 bits per weight", filesBefore.text(), filesAfter.text(),
                             QString::number(after.bitsPerWeight(), 'f', 2));
    if (searchGain)
        return msg("%1, %2% less error than plain rounding", text, QString::number(100 * *searchGain, 'f', 1));
    const QString labelled = label ? msg("%1, labelled %2", text, label->name) : text;
    return projectorBytes > 0 ? msg("%1, and an mmproj of %2", labelled, formatBytes(projectorBytes)) : labelled;
}

QString whyNotQuantizable(const Model& model) {
    if (model.format != Format::Gguf)
        return msg("%1 is not a GGUF. A model’s folder can be converted and quantized in one step%2.", model.label(),
                   hint(Hint::Convert));
    if (model.metadata().string("general.type") == "imatrix")
        return msg("%1 is an importance matrix, not a model.", model.label());
    const QString missing = whyIncomplete(model);
    return missing.isEmpty() && model.tensors.empty() ? msg("%1 holds no tensors.", model.label()) : missing;
}

QuantPlan planQuantization(const Model& model, const QuantRecipe& recipe, const ImportanceMatrix* importance) {
    if (const QString refusal = whyNotQuantizable(model); !refusal.isEmpty())
        return {.errors = {refusal}};
    QuantPlan plan;
    QStringList notices;
    chooseTypes(model, recipe, importance != nullptr, plan, notices, importance);
    std::vector<Retyping> retypings;
    for (size_t position = 0; position < plan.rows.size(); ++position) {
        QuantRow& row = plan.rows[position];
        plan.before.add(*row.source);
        row.bytes = row.values ? storedBytes(row.type, row.source->data.elements()) : row.source->storedSize();
        if (row.values)
            retypings.push_back({position, row.type});
    }
    if (importance)
        weigh(*importance, retypings, plan, notices);
    else if (recipe.like && recipe.like->wantsImportance)
        notices << msg("The types of %1 were chosen for an importance matrix, and lose more without one%2.",
                       recipe.like->source, hint(Hint::Importance));
    if (retypings.empty() && plan.errors.isEmpty() && model.pendingOperation != "convert")
        notices << msg("No tensor changes: each has its type already, or is kept.");

    const auto quantize = [&](Draft& draft) {
        draft.notices = notices;
        retype(draft, retypings, wantedLabel(model, recipe, plan));
        if (!retypings.empty())
            record(draft, recipe, importance, plan);
    };
    if (!plan.errors.isEmpty()) {
        plan.edit.notices = notices;
    } else if (const Result<Edit> edit = attempt([&] { return makeEdit(model, quantize); })) {
        plan.edit = *edit;
        sumUp(model, plan);
        return plan;
    } else {
        plan.errors << edit.error().message();
    }
    for (QuantRow& row : plan.rows)
        row.values.reset();
    return plan;
}

ErrorStats sampleError(const QuantRow& row, const Job& job) {
    if (!row.values)
        return ErrorStats::none(row.source->data.elements());
    const auto& [before, after] = *row.values;
    if (row.coding)
        return samplePacking(row.source->name, before, *row.coding, scaled::Effort::Search);
    try {
        return measureError(readableFor(Extent::Sample, after), before, Extent::Sample, Detail::Figures, job);
    } catch (const UnfitValues&) {
        fail("%1 has values that %2 cannot store: NaN, infinity or too large. BF16 would keep them.", row.source->name,
             row.type->name);
    }
}

} // namespace ws
