#include "ui/quantize/quantize_dialog.h"

#include "core/export/suggestions.h"
#include "ui/charts/save_picture.h"

#include <QDir>

namespace ws {
namespace {

enum QuantizeView : uint8_t { TensorView, ProbingView, SizeView };

} // namespace

QuantizeDialog::QuantizeDialog(const ModelPtr& model, std::vector<ModelPtr> others, const LoadedRecipe& recipe,
                               bool asksPurpose, QWidget* parent)
    : EditDialog(model,
                 msg(model->format == Format::Gguf || asksPurpose ? "Quantize %1" : "Convert %1 to GGUF",
                     model->name.toStdString()),
                 tr("&Add to changes"),
                 model->format == Format::Gguf || asksPurpose ? tr("Quantize and &export…")
                                                              : tr("Convert and &export…"),
                 parent),
      m_purpose(asksPurpose ? new PurposeForm(*model) : nullptr),
      m_conversion(model->format == Format::Gguf ? nullptr : new ConversionForm),
      m_form(new RecipeForm(model, std::move(others), m_conversion, m_purpose)) {
    if (m_purpose)
        addBesideHeading(m_purpose);
    auto* columns = new QHBoxLayout;
    columns->setSpacing(16);
    body()->addLayout(columns);
    columns->addLayout(makeRecipeSide());
    columns->addLayout(makePlanSide(), 1);

    connect(m_form, &RecipeForm::edited, this, &QuantizeDialog::plan);
    connect(m_probing, &ProbingPanel::changed, this, &QuantizeDialog::plan);
    if (m_conversion)
        connect(m_conversion, &ConversionForm::edited, this, &QuantizeDialog::plan);
    connect(m_fitView, &FitView::sizePicked, this, [this](uint64_t bytes) {
        m_form->setSize(bytes);
        planNextSize();
    });
    connect(m_fitView, &FitView::moreProbesWanted, m_probing, &ProbingPanel::offerMore);
    connect(m_fitView, &FitView::tensorPicked, this, [this](size_t position) {
        m_tabs->setCurrentIndex(1);
        m_table->reveal(position);
    });
    connect(m_table, &PlanTable::typeChosen, m_form, &RecipeForm::setTypes);
    connect(m_table, &PlanTable::currentPositionChanged, m_chart, &TensorErrorChart::setMarked);
    connect(m_chart, &TensorErrorChart::picked, m_table, &PlanTable::reveal);
    connect(&m_errors, &PlanErrors::changed, this, &QuantizeDialog::showErrors);
    resizeTo(150, 50);
    m_form->setRecipe(recipe);
    m_form->setFocus();
}

QLayout* QuantizeDialog::makeRecipeSide() {
    QScrollArea* choices = scrolling(m_form);
    choices->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    choices->setFixedWidth(36 * fontMetrics().horizontalAdvance('0'));

    QPushButton* load = linkButton(tr("&Load a recipe…"));
    QPushButton* save = linkButton(tr("Sa&ve it…"));
    load->setObjectName("loadRecipe");
    save->setObjectName("saveRecipe");
    connect(load, &QPushButton::clicked, this, [this] { m_form->askAndLoad(); });
    connect(save, &QPushButton::clicked, this, [this, folder = suggestedFolder(*model())] {
        m_form->askAndSave(plannedRecipe(), folder + '/' + nameAfter(tr("recipe")) + ".json");
    });
    connect(&m_errors, &PlanErrors::changed, save,
            [this, save] { save->setEnabled(!m_form->goal() || m_planned.types); });
    auto* files = new QHBoxLayout;
    files->addWidget(load);
    files->addWidget(save);
    files->addStretch();
    auto* rows = new QVBoxLayout;
    rows->addWidget(choices, 1);
    rows->addLayout(files);
    return rows;
}

QLayout* QuantizeDialog::makePlanSide() {
    m_tabs->setObjectName("planViews");
    m_tabs->setAccessibleName(tr("How to show the plan"));
    m_tabs->setDrawBase(false);
    m_tabs->setExpanding(false);
    m_tabs->addTab(tr("Size and quality"));
    m_tabs->addTab(tr("Every tensor"));
    connect(m_tabs, &QTabBar::currentChanged, this, &QuantizeDialog::showView);
    for (QWidget* view : {makeTensorView(), onCard(m_probing), onCard(m_fitView)})
        m_views->addWidget(view);
    auto* rows = new QVBoxLayout;
    rows->setSpacing(4);
    rows->addWidget(m_tabs);
    rows->addWidget(m_views, 1);
    return rows;
}

QWidget* QuantizeDialog::makeTensorView() {
    QLineEdit* filter = filterField(tr("Filter by name, type or reason, such as fallback"));
    connect(filter, &QLineEdit::textChanged, m_table, &PlanTable::setFilter);
    m_table->continueFrom(*filter);
    auto* top = new QHBoxLayout;
    top->setSpacing(10);
    top->addWidget(filter, 1);
    auto* vectors = new QCheckBox(tr("Show &norms and biases"));
    connect(vectors, &QCheckBox::toggled, m_table, &PlanTable::setShowsVectors);
    top->addWidget(vectors);
    top->addWidget(m_table->makeSaveButton());

    auto* view = new QWidget;
    auto* rows = new QVBoxLayout(view);
    rows->setContentsMargins({});
    rows->setSpacing(8);
    rows->addLayout(top);
    rows->addWidget(onCard(m_table), 3);
    rows->addWidget(onCard(chartWithSaveButton(m_chart, tr("quantization error"))), 2);
    return view;
}

void QuantizeDialog::plan() {
    m_isSceneCurrent = false;
    if (!m_form->goal())
        m_probing->stop();
    startPlan();
}

// A slider moves faster than plans are made, so only one is under way, and the last size follows it.
void QuantizeDialog::planNextSize() {
    if (m_isPlanUnderWay)
        m_hasSizeMoved = true;
    else
        startPlan();
}

void QuantizeDialog::startPlan() {
    const QuantizeChoices choices{model(),
                                  m_conversion ? std::optional(m_conversion->options()) : std::nullopt,
                                  m_conversion ? m_conversion->projectorPreset() : nullptr,
                                  m_form->recipe(),
                                  m_form->importance(),
                                  m_form->goal(),
                                  m_form->goal() ? m_probing->probesFor(m_form->importance()) : nullptr};
    const QuantizePlanned earlier{.converted = m_planned.converted,
                                  .scene = m_isSceneCurrent ? m_planned.scene : nullptr};
    m_isPlanUnderWay = true;
    m_hasSizeMoved = false;
    replan([choices, earlier] { return planChoices(choices, earlier); },
           [this](const QuantizePlanned& planned) {
               m_planned = planned;
               m_isSceneCurrent = true;
               m_isPlanUnderWay = false;
               if (m_hasSizeMoved)
                   startPlan();
               showPlan();
           });
}

void QuantizeDialog::showPlan() {
    if (m_conversion)
        setReadyText(m_form->recipe().scheme
                         ? tr("Ready. What is kept stays byte for byte, and the result is audited against its source.")
                         : tr("Ready. Every tensor has its place, and nothing is left out."));
    const auto& converted = m_planned.converted;
    if (converted)
        m_conversion->setHasTower(converted->hasTower);
    if (converted && converted->edit)
        m_conversion->showSplittingOf(*converted->edit->result);
    if (m_form->goal() && m_planned.gguf)
        m_probing->follow(m_planned.gguf, m_form->importance());
    if (m_planned.fit)
        m_fitView->present(m_planned.scene, *m_planned.fit, m_planned.types);
    else
        m_fitView->showNoPlan();
    m_form->follow(*m_planned.plan, m_planned.presetSizes);
    m_table->setPlan(m_planned.plan, m_form->schemes());
    showView();
    const QString matrix = m_form->importance() ? m_form->importance()->path : QString();
    // A sample of a tensor on a server would download all of it. A fit's matrix has entries of its own.
    m_errors.measure(model()->isRemote() ? std::make_shared<QuantPlan>() : m_planned.plan,
                     m_planned.fit ? m_probing->textPath() + '\n' + matrix : matrix);
}

void QuantizeDialog::showView() {
    const bool isBySize = m_form->goal().has_value();
    const bool hasProbes = m_probing->probesFor(m_form->importance()) != nullptr;
    m_tabs->setVisible(isBySize && hasProbes);
    const QuantizeView ofTab = m_tabs->currentIndex() == 0 ? SizeView : TensorView;
    m_views->setCurrentIndex(!isBySize ? TensorView : hasProbes ? ofTab : ProbingView);
}

void QuantizeDialog::showErrors() {
    const QuantPlan& plan = *m_planned.plan;
    std::vector<TensorErrorChart::Dot> dots;
    for (size_t position = 0; position < plan.rows.size(); ++position) {
        const QuantRow& row = plan.rows[position];
        if (const Result<double>* error = m_errors.of(row); error && *error)
            dots.push_back({position, displayText(row.source->name), row.type, **error});
    }
    m_chart->setDots(std::move(dots), plan.rows.size(),
                     m_errors.isRunning()  ? tr("Sampling the errors…")
                     : !plan.edit.result   ? tr("The chart needs a plan without faults.")
                     : model()->isRemote() ? tr("The errors are not sampled, as the weights are on a server.")
                                           : tr("This plan adds no error."));
    // What fails in the sample would fail in the export.
    const QString failure = m_errors.firstFailure();
    Edit edit = plan.edit;
    edit.notices.removeIf([&](const QString& notice) { return plan.warnings.contains(notice); });
    if (failure.isEmpty() && edit.result)
        showEdit(edit, {}, m_planned.fit ? m_planned.fit->describe() : plan.describeSize(), plan.warnings);
    else
        showEdit({.notices = plan.edit.notices}, plan.errors + QStringList{failure}, {});
}

QString QuantizeDialog::nameAfter(const QString& name) const {
    return nameAfterQuantizing(name, plannedRecipe(), *m_planned.plan);
}

void QuantizeDialog::done(int result) {
    m_probing->stop();
    EditDialog::done(result);
}

} // namespace ws
