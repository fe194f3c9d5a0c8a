#pragma once

#include "core/base/grouped_messages.h"
#include "core/edit/quantize/quantize.h"
#include "core/fit/fit_size.h"
#include "core/fit/knapsack.h"
#include "core/fit/probes.h"

/// The quick half of a fit: from probes to the types for any size.
namespace ws {

/// A GGUF, and how a recipe becomes the plan of the whole output, which for a folder includes its mmproj file.
struct FitSubject {
    ModelPtr model;
    std::function<QuantPlan(const QuantRecipe&, const ImportanceMatrix*)> plan;

    static FitSubject of(const ModelPtr& model);

    /// The arguments are those of planConversion().
    static FitSubject ofFolder(const ModelPtr& folder, const Edit& converted, const Preset* projectorPreset);
};

struct Fit {
    QuantRecipe recipe; ///< with the chosen types as those of another model
    QuantPlan plan;
    uint64_t mostBytes = 0;
    std::optional<double> divergence; ///< predicted

    /// "89.9 MB (85.7 MiB), with a predicted KL divergence of 0.0312"
    QString describe() const;
};

struct FitPoint {
    uint64_t bytes = 0;
    double divergence = 0;
};

class Fitter {
public:
    /// Of `recipe`, the rules and the types by hand count, and its preset and other model do not. No `types` means the
    /// usual ones. `probes` may be incomplete if only the sizes are wanted. Throws the errors of the recipe.
    Fitter(FitSubject subject, QuantRecipe recipe, const std::vector<Type>& types, ProbesPtr probes, Depth depth);

    /// Of the whole output.
    uint64_t smallest() const { return m_smallest; }
    uint64_t largest() const;
    uint64_t parameters() const { return m_parameters; }

    /// Why nothing fits, or nothing.
    QString whyTooSmall(FitSize size) const;

    /// The plan has errors if nothing fits.
    Fit fit(FitSize size) const;

    /// From the smallest size to the largest. Empty if the divergence cannot be predicted.
    std::vector<FitPoint> curve() const;

    /// For any plan of the model. Nothing if it converts a tensor in a way that was not tried.
    std::optional<double> predict(const std::vector<QuantRow>& rows) const;

    /// The same before the checks have put it right.
    std::optional<double> sumOf(const std::vector<QuantRow>& rows) const;

private:
    std::vector<Type> candidatesFor(const FitMatrix& fitted, const std::vector<Type>& types,
                                    GroupedMessages& notices) const;
    void addItem(size_t matrix, const std::vector<Type>& types, GroupedMessages& notices);
    std::optional<double> errorOf(const FitMatrix& matrix, Type type) const;
    QuantRecipe recipeFor(const knapsack::Choice& choice, const QString& size) const;

    FitSubject m_subject;
    QuantRecipe m_recipe;
    ProbesPtr m_probes;
    std::shared_ptr<const ImportanceMatrix> m_importance;
    Depth m_depth;
    std::vector<Sensitivity> m_sensitivities; ///< one for each matrix
    std::vector<QuantRow> m_rows;             ///< with the types of the tensors that are not ours to choose
    std::vector<knapsack::Item> m_items;
    std::vector<size_t> m_matrices;         ///< of each item
    std::vector<std::vector<Type>> m_types; ///< of each item's options
    uint64_t m_smallest = 0;
    uint64_t m_otherBytes = 0; ///< headers, the mmproj file and the tensors that are no item
    uint64_t m_parameters = 0;
    QStringList m_notices;
};

} // namespace ws
