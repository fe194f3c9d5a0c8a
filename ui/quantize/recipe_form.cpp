#include "ui/quantize/recipe_form.h"

#include "core/formats/open.h"
#include "ui/style/plain_text.h"
#include "ui/widgets/file_prompts.h"

#include <QMenu>
#include <QPointer>

namespace ws {

RecipeForm::RecipeForm(std::vector<ModelPtr> others, QWidget* afterPreset)
    : m_others(std::move(others)),
      m_like(menuButton({}, [this](QMenu& menu) { fillLikeMenu(menu); })),
      m_matrix(menuButton({}, [this](QMenu& menu) { fillImportanceMenu(menu); })) {
    m_preset->setObjectName("preset");
    m_preset->setMaxVisibleItems(30);
    for (const Preset& preset : presets())
        m_preset->addItem(displayText(preset.name), displayText(preset.name));
    m_preset->addItem(tr("None: keep the types"));
    m_pure->setToolTip(
        tr("Without this the head, the values and some other tensors get more bits, as in llama-quantize."));
    m_like->setObjectName("like");
    m_matrix->setObjectName("imatrix");
    connect(m_preset, &QComboBox::activated, this, &RecipeForm::readControls);
    for (QCheckBox* box : {m_pure, m_towers, m_routers})
        connect(box, &QCheckBox::clicked, this, &RecipeForm::readControls);
    connect(m_rules, &RuleList::edited, this, &RecipeForm::readControls);
    connect(m_forget, &QPushButton::clicked, this, [this] {
        m_recipe.tensors.clear();
        readControls();
    });

    auto* rows = new QVBoxLayout(this);
    rows->setContentsMargins(0, 0, 4, 0);
    rows->setSpacing(5);
    const auto addSection = [&](const QString& title, std::initializer_list<QWidget*> widgets) {
        QLabel* label = plainLabel(title, LabelStyle::Heading);
        label->setBuddy(*widgets.begin());
        rows->addWidget(label);
        for (QWidget* widget : widgets)
            rows->addWidget(widget);
        rows->addSpacing(10);
    };
    addSection(tr("&Preset"), {m_preset, m_pure, m_towers, m_routers});
    if (afterPreset) {
        rows->addWidget(afterPreset);
        rows->addSpacing(10);
    }
    addSection(tr("&Importance matrix"), {m_matrix});
    addSection(tr("The same types as another &model"), {m_like});
    addSection(tr("Rules by name"), {m_rules, m_forget});
    rows->addStretch();
    for (QPushButton* button : {m_like, m_matrix}) {
        button->setAutoDefault(false);
        button->setStyleSheet("text-align: left");
        button->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    }
    m_towers->hide();
    m_routers->hide();
    setFocusProxy(m_preset);
    showRecipe();
}

void RecipeForm::readControls() {
    const QString preset = m_preset->currentData().toString();
    m_recipe.preset = preset.isEmpty() ? nullptr : &parsePreset(preset.toStdString());
    m_recipe.isPure = m_pure->isChecked();
    m_recipe.quantizesTowers = m_towers->isChecked();
    m_recipe.quantizesRouters = m_routers->isChecked();
    m_recipe.rules = m_rules->rules();
    showRecipe();
    Q_EMIT edited();
}

// The rules are left alone, since one of them may be being typed.
void RecipeForm::showRecipe() {
    m_preset->setCurrentIndex(m_recipe.preset ? m_preset->findData(displayText(m_recipe.preset->name))
                                              : m_preset->count() - 1);
    m_pure->setChecked(m_recipe.isPure);
    m_pure->setEnabled(m_recipe.preset && m_recipe.preset->type->isBlock());
    m_towers->setChecked(m_recipe.quantizesTowers);
    m_routers->setChecked(m_recipe.quantizesRouters);
    const auto showChoice = [this](QPushButton* button, const QString& text) {
        // Qt ignores the padding of a button that has a menu, so an en space indents the text.
        button->setText(QChar(0x2002) + withoutMnemonic(fontMetrics().elidedText(
                                            text, Qt::ElideMiddle, 27 * fontMetrics().horizontalAdvance('0'))));
        button->setToolTip(plainToolTip(text));
    };
    showChoice(m_like, m_recipe.like ? m_recipe.like->source : tr("None"));
    showChoice(m_matrix, m_importance ? displayPath(fileNameOf(m_importance->path)) : tr("None"));
    m_forget->setText(
        counted(m_recipe.tensors.size(), "Forget %1 type chosen by hand", "Forget %1 types chosen by hand"));
    m_forget->setVisible(!m_recipe.tensors.empty());
}

void RecipeForm::setTypes(const std::vector<std::string>& names, std::optional<Type> type) {
    for (const std::string& name : names) {
        if (type)
            m_recipe.tensors[name] = *type;
        else
            m_recipe.tensors.erase(name);
    }
    readControls();
}

void RecipeForm::follow(const QuantPlan& plan) {
    const auto has = [&](const auto& test) { return std::ranges::any_of(plan.rows, test, &QuantRow::identity); };
    const auto isText = [](const Identity& identity) {
        return identity.tower == Tower::Text || identity.tower == Tower::Mtp;
    };
    m_towers->setVisible(has(isText) && has(std::not_fn(isText)));
    m_routers->setVisible(has([](const Identity& identity) { return identity.family == Family::Router; }));
    m_rules->showMatches(plan.ruleMatches);
}

template <typename Read, typename Take>
void RecipeForm::readThen(const QString& failure, Read read, Take take) {
    m_reading.start(std::move(read), [this, failure, take](const auto& result) {
        if (result)
            take(*result);
        else
            showError(this, failure, result.error().message());
    });
}

void RecipeForm::setLike(std::shared_ptr<const TypeDonor> like) {
    m_recipe.like = std::move(like);
    readControls();
}

void RecipeForm::setImportance(std::shared_ptr<const ImportanceMatrix> importance) {
    m_recipe.importancePath = importance ? importance->path : QString();
    m_importance = std::move(importance);
    readControls();
}

void RecipeForm::fillLikeMenu(QMenu& menu) {
    menu.addAction(tr("&None"), this, [this] { setLike(nullptr); });
    for (const ModelPtr& other : m_others) {
        menu.addAction(withoutMnemonic(other->label()), this, [this, other] {
            readThen(
                tr("Cannot follow that model"), [other] { return TypeDonor::of(*other); },
                std::bind_front(&RecipeForm::setLike, this));
        });
    }
    menu.addAction(tr("A &file…"), this, [this] { askForLike(); });
}

void RecipeForm::fillImportanceMenu(QMenu& menu) {
    menu.addAction(tr("&None"), this, [this] { setImportance(nullptr); });
    menu.addAction(tr("A &file from llama-imatrix…"), this, [this] { askForImportance(); });
}

QCoro::Task<> RecipeForm::askForLike() {
    const QPointer self(this);
    auto asking = askOpenPath(this, tr("Choose the model whose types to use"), tr("GGUF models (*.gguf)"));
    const QString path = co_await asking;
    if (self && !path.isEmpty())
        readThen(
            tr("Cannot follow that model"), [path] { return TypeDonor::of(openModel(path)); },
            std::bind_front(&RecipeForm::setLike, this));
}

QCoro::Task<> RecipeForm::askForImportance() {
    const QPointer self(this);
    auto asking = askOpenPath(this, tr("Choose an importance matrix"),
                              tr("Importance matrices (*.gguf *.dat *.imatrix *.gguf_file)"));
    const QString path = co_await asking;
    if (self && !path.isEmpty())
        readThen(
            tr("Cannot use that file"), [path] { return ImportanceMatrix::read(path); },
            std::bind_front(&RecipeForm::setImportance, this));
}

QCoro::Task<> RecipeForm::askAndLoad() {
    const QPointer self(this);
    auto asking = askOpenPath(this, tr("Load a recipe"), tr("Recipes (*.json)"));
    const QString path = co_await asking;
    if (!self || path.isEmpty())
        co_return;
    readThen(
        tr("Cannot load the recipe"),
        [path] {
            const QuantRecipe recipe = QuantRecipe::load(path);
            return LoadedRecipe{
                recipe, recipe.importancePath.isEmpty() ? nullptr : ImportanceMatrix::read(recipe.importancePath)};
        },
        std::bind_front(&RecipeForm::setRecipe, this));
}

void RecipeForm::setRecipe(const LoadedRecipe& loaded) {
    m_recipe = loaded.recipe;
    m_importance = loaded.importance;
    m_rules->setRules(m_recipe.rules);
    showRecipe();
    Q_EMIT edited();
}

void RecipeForm::askAndSave(const QString& suggestedPath) {
    saveFileAs(this, {tr("Save the recipe"), suggestedPath, {tr("Recipe (*.json)")}},
               [recipe = m_recipe](const QString& path) { return QByteArray::fromStdString(recipe.textAt(path)); });
}

} // namespace ws
