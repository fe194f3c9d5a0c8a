#include "ui/quantize/quantize_dialog.h"

#include "ui/charts/save_picture.h"

#include "core/export/suggestions.h"
#include <QDir>

namespace ws {
namespace {

/// A failure has to take the last plan's place, whose errors may still be arriving.
std::shared_ptr<const QuantPlan> planOrFailure(const std::function<QuantPlan()>& work) {
    const Result<QuantPlan> plan = attempt(work);
    return std::make_shared<const QuantPlan>(plan ? *plan : QuantPlan{.errors = {plan.error().message()}});
}

} // namespace

QuantizeDialog::QuantizeDialog(const ModelPtr& model, std::vector<ModelPtr> others, const LoadedRecipe& recipe,
                               QWidget* parent)
    : EditDialog(model,
                 msg(model->format == Format::Gguf ? "Quantize %1" : "Convert %1 to GGUF", model->name.toStdString()),
                 tr("&Add to changes"),
                 model->format == Format::Gguf ? tr("Quantize and &export…") : tr("Convert and &export…"), parent),
      m_conversion(model->format == Format::Gguf ? nullptr : new ConversionForm),
      m_form(new RecipeForm(std::move(others), m_conversion)) {
    QScrollArea* choices = scrolling(m_form);
    choices->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    choices->setFixedWidth(36 * fontMetrics().horizontalAdvance('0'));

    QPushButton* load = linkButton(tr("&Load a recipe…"));
    QPushButton* save = linkButton(tr("Sa&ve it…"));
    load->setObjectName("loadRecipe");
    save->setObjectName("saveRecipe");
    connect(load, &QPushButton::clicked, this, [this] { m_form->askAndLoad(); });
    connect(save, &QPushButton::clicked, this,
            [this, folder = isAddress(model->folder) ? QDir::homePath() : model->folder] {
                m_form->askAndSave(folder + '/' + nameAfter(tr("recipe")) + ".json");
            });
    auto* files = new QHBoxLayout;
    files->addWidget(load);
    files->addWidget(save);
    files->addStretch();
    auto* recipeSide = new QVBoxLayout;
    recipeSide->addWidget(choices, 1);
    recipeSide->addLayout(files);
    auto* columns = new QHBoxLayout;
    columns->setSpacing(16);
    body()->addLayout(columns);
    columns->addLayout(recipeSide);
    columns->addLayout(makePlanSide(), 1);

    connect(m_form, &RecipeForm::edited, this, &QuantizeDialog::plan);
    if (m_conversion) {
        connect(m_conversion, &ConversionForm::edited, this, &QuantizeDialog::plan);
        setReadyText(tr("Ready. Every tensor has its place, and nothing is left out."));
    }
    connect(m_table, &PlanTable::typeChosen, m_form, &RecipeForm::setTypes);
    connect(m_table, &PlanTable::currentPositionChanged, m_chart, &TensorErrorChart::setMarked);
    connect(m_chart, &TensorErrorChart::picked, m_table, &PlanTable::reveal);
    connect(&m_errors, &PlanErrors::changed, this, &QuantizeDialog::showErrors);
    resizeTo(150, 50);
    m_form->setFocus();
    m_form->setRecipe(recipe);
}

QLayout* QuantizeDialog::makePlanSide() {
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

    auto* chart = new QWidget;
    auto* cells = new QGridLayout(chart);
    cells->setContentsMargins({});
    cells->addWidget(m_chart, 0, 0);
    cells->addWidget(savePictureButton(m_chart, tr("quantization error")), 0, 0, Qt::AlignTop | Qt::AlignRight);
    auto* rows = new QVBoxLayout;
    rows->setSpacing(8);
    rows->addLayout(top);
    rows->addWidget(onCard(m_table), 3);
    rows->addWidget(onCard(chart), 2);
    return rows;
}

std::function<QuantizeDialog::Planned()> QuantizeDialog::quantizing() const {
    return [model = model(), recipe = m_form->recipe(), importance = m_form->importance()] {
        return Planned{planOrFailure([&] { return planQuantization(*model, recipe, importance.get()); })};
    };
}

std::function<QuantizeDialog::Planned()> QuantizeDialog::converting() const {
    return [folder = model(), recipe = m_form->recipe(), importance = m_form->importance(), earlier = m_converted,
            options = m_conversion->options(), forTower = m_conversion->projectorPreset()] {
        auto converted = earlier;
        if (!earlier || earlier->options != options)
            converted = std::make_shared<ConvertedFolder>(ConvertedFolder{
                options, attempt([&] { return convertToGguf(*folder, options); }), hasVisionTower(*folder)});
        const auto plan = [&] {
            if (!converted->edit)
                throw Error(converted->edit.error());
            return planConversion(*folder, *converted->edit, recipe, forTower, importance.get());
        };
        return Planned{planOrFailure(plan), converted};
    };
}

void QuantizeDialog::plan() {
    replan(m_conversion ? converting() : quantizing(),
           [this, importance = m_form->importance()](const Planned& planned) {
               m_plan = planned.plan;
               m_converted = planned.converted;
               if (m_converted)
                   m_conversion->setHasTower(m_converted->hasTower);
               if (m_converted && m_converted->edit)
                   m_conversion->showSplittingOf(*m_converted->edit->result);
               m_form->follow(*m_plan);
               m_table->setPlan(m_plan);
               // A sample of a tensor on a server would download all of it.
               m_errors.measure(model()->isRemote() ? std::make_shared<QuantPlan>() : m_plan,
                                importance ? importance->path : QString());
           });
}

void QuantizeDialog::showErrors() {
    std::vector<TensorErrorChart::Dot> dots;
    for (size_t position = 0; position < m_plan->rows.size(); ++position) {
        const QuantRow& row = m_plan->rows[position];
        if (const Result<double>* error = m_errors.of(row); error && *error)
            dots.push_back({position, displayText(row.source->name), row.type, **error});
    }
    m_chart->setDots(std::move(dots), m_plan->rows.size(),
                     m_errors.isRunning()   ? tr("Sampling the errors…")
                     : !m_plan->edit.result ? tr("The chart needs a plan without faults.")
                     : model()->isRemote()  ? tr("The errors are not sampled, as the weights are on a server.")
                                            : tr("This plan adds no error."));
    // What fails in the sample would fail in the export.
    const QString failure = m_errors.firstFailure();
    if (failure.isEmpty() && m_plan->edit.result)
        showEdit(m_plan->edit, {}, m_plan->describeSize());
    else
        showEdit({.notices = m_plan->edit.notices}, m_plan->errors + QStringList{failure}, {});
}

QString QuantizeDialog::nameAfter(const QString& name) const {
    return nameAfterQuantizing(name, m_form->recipe(), *m_plan);
}

} // namespace ws
