#pragma once

#include "core/edit/quantize/quantize.h"
#include "ui/document/background.h"
#include "ui/quantize/rule_list.h"

#include <QCheckBox>
#include <QComboBox>

namespace ws {

/// A recipe with the importance matrix that it names.
struct LoadedRecipe {
    QuantRecipe recipe{.preset = &parsePreset("Q4_K_M")};
    std::shared_ptr<const ImportanceMatrix> importance;
};

/// The choices that make up a recipe. It reads the files that they name.
class RecipeForm : public QWidget {
    Q_OBJECT

public:
    /// `others` are open models whose types can be followed.
    /// `afterPreset`, if not null, is shown below the preset.
    RecipeForm(std::vector<ModelPtr> others, QWidget* afterPreset);

    const QuantRecipe& recipe() const { return m_recipe; }
    const std::shared_ptr<const ImportanceMatrix>& importance() const { return m_importance; }

    void setRecipe(const LoadedRecipe& loaded);
    void setTypes(const std::vector<std::string>& names, std::optional<Type> type);

    /// Shows what the plan says about the choices.
    void follow(const QuantPlan& plan);

    QCoro::Task<> askAndLoad();
    void askAndSave(const QString& suggestedPath);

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

    /// Runs `read` in the background and hands its value to `take`, or shows its failure.
    template <typename Read, typename Take>
    void readThen(const QString& failure, Read read, Take take);

    std::vector<ModelPtr> m_others;
    QuantRecipe m_recipe;
    std::shared_ptr<const ImportanceMatrix> m_importance;
    QComboBox* m_preset = new QComboBox;
    QCheckBox* m_pure = new QCheckBox(tr("&One type for every matrix"));
    QCheckBox* m_towers = new QCheckBox(tr("Quantize &towers and projector"));
    QCheckBox* m_routers = new QCheckBox(tr("Quantize the router&s"));
    QPushButton* m_like;
    QPushButton* m_matrix;
    RuleList* m_rules = new RuleList;
    QPushButton* m_forget = linkButton({});
    LatestRequest m_reading;
};

} // namespace ws
