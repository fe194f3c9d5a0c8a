#include "ui/quantize/recipe_form.h"

#include "core/formats/open.h"
#include "core/runner/runnable.h"
#include "ui/quantize/calibrate_dialog.h"
#include "ui/style/plain_text.h"
#include "ui/widgets/file_prompts.h"

#include <QMenu>
#include <QPointer>

namespace ws {

LoadedRecipe LoadedRecipe::usualFor(Format format) {
    return format == Format::Gguf ? LoadedRecipe() : LoadedRecipe{.recipe = {.scheme = findScheme("FP8")}};
}

RecipeForm::RecipeForm(ModelPtr model, std::vector<ModelPtr> others, QWidget* afterPreset, PurposeForm* purpose)
    : m_model(std::move(model)),
      m_others(std::move(others)),
      m_purpose(purpose),
      m_advice(wrappingLabel({}, LabelStyle::Muted)),
      m_like(menuButton({}, [this](QMenu& menu) { fillLikeMenu(menu); })),
      m_matrix(menuButton({}, [this](QMenu& menu) { fillImportanceMenu(menu); })) {
    m_byPreset->setObjectName("byPreset");
    m_bySize->setObjectName("bySize");
    m_byPreset->setChecked(true);
    connect(m_byPreset, &QRadioButton::clicked, this, &RecipeForm::readControls);
    connect(m_bySize, &QRadioButton::clicked, this, &RecipeForm::turnToSize);
    connect(m_size, &SizeForm::edited, this, &RecipeForm::edited);
    m_pure->setToolTip(
        tr("Without this the head, the values and some other tensors get more bits, as in llama-quantize."));
    m_like->setObjectName("like");
    m_matrix->setObjectName("imatrix");
    m_scheme->setObjectName("scheme");
    if (purpose) {
        connect(purpose, &PurposeForm::chosen, this, &RecipeForm::turnTo);
        for (const Type scheme : purpose->schemes())
            m_scheme->addItem(displayText(scheme->name), QVariant::fromValue(scheme));
    }
    m_scheme->addItem(tr("None: only by rules"), QVariant::fromValue(Type()));
    for (QComboBox* box : std::initializer_list<QComboBox*>{m_preset, m_scheme})
        connect(box, &QComboBox::activated, this, &RecipeForm::readControls);
    for (QCheckBox* box : {m_pure, m_towers, m_routers})
        connect(box, &QCheckBox::clicked, this, &RecipeForm::readControls);
    connect(m_rules, &RuleList::edited, this, &RecipeForm::readControls);
    connect(m_forget, &QPushButton::clicked, this, [this] {
        m_recipe.tensors.clear();
        readControls();
    });
    layOut(afterPreset);
    for (QPushButton* button : {m_like, m_matrix}) {
        button->setAutoDefault(false);
        button->setStyleSheet("text-align: left");
        button->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    }
    m_towers->hide();
    m_routers->hide();
    showRecipe();
}

void RecipeForm::layOut(QWidget* afterPreset) {
    auto* rows = new QVBoxLayout(this);
    rows->setContentsMargins(0, 0, 4, 0);
    rows->setSpacing(5);
    auto* ggufRows = new QVBoxLayout(m_ggufChoices);
    ggufRows->setContentsMargins({});
    ggufRows->setSpacing(5);
    const auto addHeading = [&](QVBoxLayout* into, const QString& title, QWidget* buddy, QWidget* beside = nullptr) {
        QLabel* label = plainLabel(title, LabelStyle::Heading);
        label->setBuddy(buddy);
        label->setContentsMargins(0, m_heading ? 10 : 0, 0, 0);
        auto* row = new QHBoxLayout;
        row->addWidget(label, 1);
        if (beside)
            row->addWidget(beside, 0, Qt::AlignBottom);
        into->addLayout(row);
        return label;
    };
    m_heading = addHeading(rows, {}, m_byPreset);
    auto* ways = new QHBoxLayout(m_ways);
    ways->setContentsMargins({});
    ways->addWidget(m_byPreset);
    ways->addWidget(m_bySize, 1);
    for (QWidget* widget : std::initializer_list<QWidget*>{m_ways, m_preset, m_scheme, m_size, m_advice, m_pure,
                                                           m_towers, m_routers, m_ggufChoices})
        rows->addWidget(widget);
    if (afterPreset) {
        ggufRows->addSpacing(10);
        ggufRows->addWidget(afterPreset);
    }
    QPushButton* make = linkButton(tr("Ma&ke one…"));
    make->setObjectName("makeImatrix");
    make->setStyleSheet("padding: 0 2px");
    make->setEnabled(whyNotRunnable(*m_model).isEmpty());
    make->setToolTip(plainToolTip(whyNotRunnable(*m_model)));
    connect(make, &QPushButton::clicked, this, [this] { makeImportance(); });
    addHeading(ggufRows, tr("&Importance matrix"), m_matrix, make);
    ggufRows->addWidget(m_matrix);
    m_likeHeading = addHeading(ggufRows, tr("The same types as another &model"), m_like);
    ggufRows->addWidget(m_like);
    addHeading(rows, tr("Rules by name"), m_rules);
    rows->addWidget(m_rules);
    rows->addWidget(m_forget);
    rows->addStretch();
}

void RecipeForm::turnTo(Format format) {
    if (format != m_recipe.format())
        setRecipe(m_forOtherPurpose.recipe.format() == format ? m_forOtherPurpose : LoadedRecipe::usualFor(format));
}

// The size starts as that of the preset, so the first thing to see is what the same bytes can do.
void RecipeForm::turnToSize() {
    if (m_size->goal().size.isEmpty() && m_plannedBytes > 0)
        m_size->setSize(m_plannedBytes);
    readControls();
}

void RecipeForm::readControls() {
    if (m_recipe.scheme)
        m_recipe.scheme = m_scheme->currentData().value<Type>();
    else
        m_recipe.preset = m_preset->preset();
    m_recipe.isPure = m_pure->isChecked();
    m_recipe.quantizesTowers = m_towers->isChecked();
    m_recipe.quantizesRouters = m_routers->isChecked();
    m_recipe.rules = m_rules->rules();
    showRecipe();
    Q_EMIT edited();
}

// The rules are left alone, since one of them may be being typed.
void RecipeForm::showRecipe() {
    const bool isBySize = m_bySize->isChecked();
    const bool packs = m_recipe.scheme.has_value();
    for (QWidget* widget : std::initializer_list<QWidget*>{m_preset, m_pure, m_likeHeading, m_like})
        widget->setVisible(!isBySize && !packs);
    for (QWidget* widget : {m_ways, m_ggufChoices})
        widget->setVisible(!packs);
    m_size->setVisible(isBySize);
    m_scheme->setVisible(packs);
    m_heading->setText(packs ? tr("Sc&heme") : tr("Types"));
    m_heading->setBuddy(packs ? static_cast<QWidget*>(m_scheme) : m_byPreset);
    setFocusProxy(isBySize ? static_cast<QWidget*>(m_size) : packs ? m_scheme : m_preset);
    m_preset->setPreset(m_recipe.preset);
    const Type scheme = m_recipe.scheme.value_or(nullptr);
    m_scheme->setCurrentIndex(scheme ? m_scheme->findText(displayText(scheme->name)) : m_scheme->count() - 1);
    m_advice->setText(isBySize ? tr("Each matrix gets the bits that it needs most.")
                      : scheme ? msg(packSchemeOf(scheme).advice)
                      : packs  ? tr("What no rule names stays as it is.")
                               : m_preset->currentData(PresetBox::Advice).toString());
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
    showChoice(m_matrix, m_importance ? displayPath(fileNameOf(m_importance->path))
                         : isBySize   ? tr("Made while probing")
                                      : tr("None"));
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

void RecipeForm::follow(const QuantPlan& plan, const std::map<const Preset*, uint64_t>& presetSizes) {
    m_preset->setSizes(presetSizes);
    if (plan.edit.result && !m_recipe.scheme)
        m_plannedBytes = plan.outputBytes();
    // A size that waits for its probes has no plan.
    if (plan.rows.empty() && plan.errors.isEmpty())
        return;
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

QCoro::Task<> RecipeForm::makeImportance() {
    const QPointer self(this);
    auto* dialog = new CalibrateDialog(m_model, this);
    const int answer = co_await runDialog(dialog);
    if (self && answer == QDialog::Accepted)
        setImportance(dialog->matrix());
}

QCoro::Task<> RecipeForm::askAndLoad() {
    const QPointer self(this);
    auto asking = askOpenPath(this, tr("Load a recipe"), tr("Recipes (*.json)"));
    const QString path = co_await asking;
    if (!self || path.isEmpty())
        co_return;
    readThen(
        tr("Cannot load the recipe"),
        [path, takesSchemes = m_purpose != nullptr] {
            const QuantRecipe recipe = QuantRecipe::load(path);
            if (recipe.scheme && !takesSchemes)
                fail("%1 is a recipe for vLLM or ComfyUI, and this result is a GGUF.", path);
            return LoadedRecipe{
                recipe, recipe.importancePath.isEmpty() ? nullptr : ImportanceMatrix::read(recipe.importancePath)};
        },
        std::bind_front(&RecipeForm::setRecipe, this));
}

void RecipeForm::setRecipe(LoadedRecipe loaded) {
    if (loaded.recipe.format() != m_recipe.format())
        m_forOtherPurpose = {m_recipe, m_importance, goal()};
    m_recipe = std::move(loaded.recipe);
    m_importance = std::move(loaded.importance);
    if (m_purpose)
        m_purpose->setFormat(m_recipe.format());
    (loaded.goal ? m_bySize : m_byPreset)->setChecked(true);
    if (loaded.goal)
        m_size->setGoal(*loaded.goal);
    m_rules->setRules(m_recipe.rules, schemes());
    showRecipe();
    Q_EMIT edited();
}

void RecipeForm::askAndSave(const QuantRecipe& recipe, const QString& suggestedPath) {
    saveFileAs(this, {tr("Save the recipe"), suggestedPath, {tr("Recipe (*.json)")}},
               [recipe](const QString& path) { return QByteArray::fromStdString(recipe.textAt(path)); });
}

} // namespace ws
