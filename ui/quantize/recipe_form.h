#pragma once

#include "core/edit/quantize/quantize.h"
#include "ui/document/background.h"
#include "ui/quantize/preset_box.h"
#include "ui/quantize/purpose_form.h"
#include "ui/quantize/rule_list.h"
#include "ui/quantize/size_form.h"

#include <QCheckBox>
#include <QRadioButton>

namespace ws {

/// A recipe with the importance matrix that it names.
struct LoadedRecipe {
    QuantRecipe recipe{.preset = &parsePreset("Q4_K_M")};
    std::shared_ptr<const ImportanceMatrix> importance;
    std::optional<SizeGoal> goal; ///< takes the place of the preset and the other model

    static LoadedRecipe usualFor(Format format);
};

/// The choices that make up a recipe. It reads the files that they name.
class RecipeForm : public QWidget {
    Q_OBJECT

public:
    /// `others` are open models whose types can be followed.
    /// `afterPreset`, if not null, is shown below the preset. The caller places `purpose`; without one, the recipe is
    /// for a GGUF.
    RecipeForm(ModelPtr model, std::vector<ModelPtr> others, QWidget* afterPreset, PurposeForm* purpose);

    /// What can be chosen in place of types. None in a recipe for a GGUF.
    std::vector<Type> schemes() const { return m_recipe.scheme ? m_purpose->schemes() : std::vector<Type>(); }

    const QuantRecipe& recipe() const { return m_recipe; }
    const std::shared_ptr<const ImportanceMatrix>& importance() const { return m_importance; }
    std::optional<SizeGoal> goal() const {
        return m_bySize->isChecked() ? std::optional(m_size->goal()) : std::nullopt;
    }
    void setSize(uint64_t bytes) { m_size->setSize(bytes); }

    void setRecipe(LoadedRecipe loaded);
    void setTypes(const std::vector<std::string>& names, std::optional<Type> type);

    /// Shows what the plan says about the choices.
    void follow(const QuantPlan& plan, const std::map<const Preset*, uint64_t>& presetSizes);

    QCoro::Task<> askAndLoad();
    void askAndSave(const QuantRecipe& recipe, const QString& suggestedPath);

Q_SIGNALS:
    void edited();

private:
    void readControls();
    void showRecipe();
    void fillLikeMenu(QMenu& menu);
    void fillImportanceMenu(QMenu& menu);
    void setLike(std::shared_ptr<const TypeDonor> like);
    void setImportance(std::shared_ptr<const ImportanceMatrix> importance);
    QCoro::Task<> askForLike();
    QCoro::Task<> askForImportance();
    QCoro::Task<> makeImportance();
    void layOut(QWidget* afterPreset);
    void turnTo(Format format);
    void turnToSize();

    /// Runs `read` in the background and hands its value to `take`, or shows its failure.
    template <typename Read, typename Take>
    void readThen(const QString& failure, Read read, Take take);

    ModelPtr m_model;
    std::vector<ModelPtr> m_others;
    QuantRecipe m_recipe = LoadedRecipe().recipe;
    std::shared_ptr<const ImportanceMatrix> m_importance;
    PurposeForm* m_purpose;
    LoadedRecipe m_forOtherPurpose; ///< as it was left
    uint64_t m_plannedBytes = 0;
    QWidget* m_ways = new QWidget;
    QWidget* m_ggufChoices = new QWidget;
    QLabel* m_heading = nullptr;
    QComboBox* m_scheme = new QComboBox;
    QRadioButton* m_byPreset = new QRadioButton(tr("A &preset"));
    QRadioButton* m_bySize = new QRadioButton(tr("The best in a si&ze"));
    PresetBox* m_preset = new PresetBox;
    QLabel* m_advice;
    SizeForm* m_size = new SizeForm;
    QCheckBox* m_pure = new QCheckBox(tr("&One type for every matrix"));
    QCheckBox* m_towers = new QCheckBox(tr("Quantize &towers and projector"));
    QCheckBox* m_routers = new QCheckBox(tr("Quantize the router&s"));
    QLabel* m_likeHeading = nullptr;
    QPushButton* m_like;
    QPushButton* m_matrix;
    RuleList* m_rules = new RuleList;
    QPushButton* m_forget = linkButton({});
    LatestRequest m_reading;
};

} // namespace ws
