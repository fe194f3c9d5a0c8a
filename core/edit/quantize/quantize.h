#pragma once

#include "core/analysis/error_stats.h"
#include "core/analysis/inventory.h"
#include "core/edit/edit.h"
#include "core/edit/file_sizes.h"
#include "core/edit/quantize/quant_recipe.h"
#include "core/formats/importance_matrix.h"

/// Requantizing a GGUF, and the plan of any quantization. docs/quantizing.md has the rules.
namespace ws {

struct QuantRow {
    TensorPtr source;
    Identity identity;
    Type wanted = nullptr; ///< differs from `type` in a fallback
    Type type = nullptr;
    QString reason; ///< what decided, in a few words
    bool canChange = true;
    bool isDeparture = false; ///< from the preset or the other model, by hand, a rule or a fallback
    bool hasImportance = false;
    uint64_t bytes = 0;

    struct Values {
        TensorData before;
        TensorData after;
    };

    std::optional<Values> values; ///< set if the plan converts the tensor
    std::optional<Coding> coding; ///< set if it packs the tensor; of a stack of experts, `values` are the first one's

    /// The type of the values that a conversion starts from: those before any pending one.
    Type origin() const {
        const bool isStored = !values || (source->packing && !source->awaitsPacking());
        return isStored ? source->storedType() : unrounded(source->data).type;
    }

    bool isFallback() const { return wanted != type; }

    /// The reason, with any fallback and importance.
    QString explanation() const;
};

struct QuantPlan {
    std::vector<QuantRow> rows;      ///< one for each tensor
    std::vector<size_t> ruleMatches; ///< how many tensors each rule decides
    QStringList errors;
    Edit edit; ///< has no result if there are errors
    Tally before;
    Tally after;
    FileSizes filesBefore;
    FileSizes filesAfter;
    uint64_t projectorBytes = 0; ///< of an mmproj file that is written with the result
    const gguf::FileType* label = nullptr;
    QStringList warnings; ///< those of the notices that tell of a loader that cannot run the result

    /// Of a packing: by what share its error lies below that of compressed-tensors' own rounding, on a sample.
    std::optional<double> searchGain;

    /// Of all the files that are written.
    uint64_t outputBytes() const { return filesAfter.total + projectorBytes; }

    /// "2.79 GiB → 908 MiB, 5.08 bits per weight, labelled Q4_K_M"
    QString describeSize() const;
};

/// Why no recipe can apply to the model, or nothing.
QString whyNotQuantizable(const Model& model);

/// Reads only samples of pending blends, and reports every fault in the plan instead of throwing. `importance` may be
/// null.
QuantPlan planQuantization(const Model& model, const QuantRecipe& recipe, const ImportanceMatrix* importance);

/// What the conversion adds to the error of a row that has values, from a sample. Throws if they cannot be encoded.
ErrorStats sampleError(const QuantRow& row, const Job& job);

} // namespace ws
