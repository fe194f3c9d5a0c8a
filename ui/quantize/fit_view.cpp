#include "ui/quantize/fit_view.h"

#include "core/fit/preset_trials.h"
#include "core/quality/quality_text.h"
#include "ui/style/plain_text.h"

namespace ws {
namespace {

constexpr int sliderSteps = 400;

/// Three digits, so that the size that the slider gives is one that a person would type.
uint64_t roundSize(uint64_t bytes) {
    uint64_t unit = 1;
    while (bytes / unit >= 1000)
        unit *= 10;
    return (bytes + unit - 1) / unit * unit;
}

QString describeOuterTypes(const QuantPlan& plan) {
    QStringList parts;
    for (const QuantRow& row : plan.rows) {
        if (row.identity.isTokenEmbeddings() || row.identity.isHead())
            parts << msg(row.identity.isHead() ? "Head in %1." : "Embeddings in %1.", row.type->name);
    }
    return parts.join(' ');
}

} // namespace

std::shared_ptr<const FitScene> FitScene::of(const FitSubject& subject, const QuantRecipe& recipe,
                                             const std::vector<Type>& candidates, const ProbesPtr& probes) {
    const Depth depth = probes->depth().value_or(Depth::Quick);
    auto scene = std::make_shared<FitScene>(Fitter(subject, recipe, candidates, probes, depth));
    scene->depth = depth;
    scene->memory = MemoryNeed::of(*subject.model);
    scene->curve = scene->fitter.curve();
    QuantRecipe mixes = recipe;
    mixes.isPure = false;
    uint64_t widest = 0;
    const QuantPlan smallest = scene->fitter.fit({scene->fitter.smallest()}).plan;
    for (const PresetOutlook& outlook : presetOutlooks(*subject.model, mixes, true, smallest)) {
        const std::optional<double> divergence = scene->fitter.predict(outlook.rows);
        if (!divergence || !outlook.preset->type->isBlock())
            continue;
        scene->presets.push_back({displayText(outlook.preset->name), outlook.bytes, *divergence});
        widest = outlook.preset->type == types::q8Zero ? outlook.bytes : widest;
    }
    const auto beyond = std::ranges::lower_bound(scene->curve, widest, {}, &FitPoint::bytes);
    if (beyond - scene->curve.begin() > 1)
        scene->curve.erase(beyond + (beyond != scene->curve.end() && beyond->bytes < widest * 105 / 100 ? 1 : 0),
                           scene->curve.end());
    return scene;
}

FitView::FitView()
    : m_size(plainLabel({}, LabelStyle::Title)),
      m_prediction(wrappingLabel()),
      m_memory(wrappingLabel({}, LabelStyle::Muted)) {
    m_slider->setObjectName("sizeSlider");
    m_slider->setAccessibleName(tr("Size"));
    m_slider->setEnabled(false);
    m_slider->setRange(0, sliderSteps);
    m_slider->setMinimumHeight(20);
    m_slider->setPageStep(sliderSteps / 20);
    connect(m_slider, &QSlider::valueChanged, this, [this](int step) {
        const uint64_t bytes = m_chart->bytesAt(static_cast<double>(step) / sliderSteps);
        Q_EMIT sizePicked(roundSize(std::max(bytes, m_scene->fitter.smallest())));
    });
    connect(m_chart, &DivergenceChart::plotAreaChanged, this, &FitView::alignSlider, Qt::QueuedConnection);
    connect(m_grid, &LayerGridView::picked, this,
            [this](const std::vector<size_t>& tensors) { Q_EMIT tensorPicked(tensors.front()); });
    m_sliderRow->addWidget(m_slider);

    auto* curve = new QVBoxLayout;
    curve->setSpacing(0);
    curve->addWidget(m_chart, 1);
    curve->addLayout(m_sliderRow);
    auto* top = new QHBoxLayout;
    top->addLayout(curve, 1);
    top->addWidget(makeSide());
    auto* content = new QWidget;
    auto* rows = new QVBoxLayout(content);
    rows->setContentsMargins(4, 4, 10, 0);
    rows->setSpacing(2);
    rows->addLayout(top, 1);
    auto* gridRow = new QHBoxLayout;
    gridRow->setContentsMargins(10, 0, 0, 0);
    gridRow->addWidget(m_grid);
    rows->addLayout(gridRow);
    QScrollArea* area = scrolling(content);
    // The card's colour shows through.
    area->viewport()->setAutoFillBackground(false);
    content->setAutoFillBackground(false);
    auto* outer = new QVBoxLayout(this);
    outer->setContentsMargins({});
    outer->addWidget(area);
}

QWidget* FitView::makeSide() {
    m_size->setObjectName("fittedSize");
    m_prediction->setObjectName("prediction");
    m_memory->setObjectName("memoryNeed");
    m_context->setObjectName("memoryContext");
    m_context->setAccessibleName(tr("The context length to reckon with"));
    connect(m_context, &QComboBox::activated, this, &FitView::showMemory);
    m_more->setObjectName("moreProbes");
    connect(m_more, &QPushButton::clicked, this, &FitView::moreProbesWanted);
    auto* side = new QWidget;
    side->setFixedWidth(29 * fontMetrics().horizontalAdvance('0'));
    auto* rows = new QVBoxLayout(side);
    rows->setContentsMargins(6, 2, 0, 0);
    rows->setSpacing(4);
    rows->addWidget(m_size);
    rows->addWidget(m_prediction);
    rows->addSpacing(4);
    rows->addWidget(m_context);
    rows->addWidget(m_memory);
    rows->addStretch();
    rows->addWidget(m_more);
    return side;
}

// The middle of the handle goes from one edge of the plot to the other.
void FitView::alignSlider() {
    constexpr int halfHandle = 9;
    const QRect plot = m_chart->plotArea().toRect();
    m_sliderRow->setContentsMargins(std::max(plot.left() - halfHandle, 0), 0,
                                    std::max(m_chart->width() - plot.right() - halfHandle, 0), 2);
}

void FitView::present(const std::shared_ptr<const FitScene>& scene, const Fit& fit, const SnapshotPtr& types) {
    m_scene = scene;
    m_bytes = types ? fit.plan.outputBytes() : 0;
    std::vector<DivergenceChart::Dot> dots = scene->presets;
    if (types && fit.divergence)
        dots.push_back({{}, m_bytes, *fit.divergence, true});
    m_chart->setPoints(std::move(dots), scene->curve);
    m_slider->setEnabled(scene->curve.size() > 1);
    const uint64_t underHandle = m_chart->bytesAt(static_cast<double>(m_slider->value()) / sliderSteps);
    if (!m_slider->isSliderDown() && roundSize(std::max(underHandle, scene->fitter.smallest())) != fit.mostBytes) {
        const QSignalBlocker quiet(m_slider);
        m_slider->setValue(qRound(std::clamp(m_chart->positionOf(fit.mostBytes), 0.0, 1.0) * sliderSteps));
    }
    m_size->setText(types ? formatDecimalBytes(m_bytes) : fit.mostBytes > 0 ? tr("Nothing fits") : QString());
    const QString prediction =
        fit.divergence ? msg("%1. Predicted divergence %2.", describeCloseness(*fit.divergence, tr("the original")),
                             formatDivergence(*fit.divergence))
                       : tr("No prediction, as a type or a tensor was not probed.");
    m_prediction->setText(types ? prediction + ' ' + describeOuterTypes(fit.plan) : QString());
    m_more->setText(scene->depth == Depth::Quick ? tr("Probe thoroughly…") : tr("Probe on another text…"));
    m_grid->setVisible(types && !types->inventory.grids.empty());
    if (!m_grid->isHidden())
        m_grid->setGrid(types, 0);
    if (m_context->count() == 0) {
        const uint64_t longest = scene->memory.trainedContext > 0 ? scene->memory.trainedContext : 128 << 10;
        for (uint64_t context = 1024; context < longest; context *= 2)
            m_context->addItem(msg("Memory for %1 tokens", context), QVariant::fromValue(context));
        m_context->addItem(msg("Memory for %1 tokens", longest), QVariant::fromValue(longest));
        m_context->setCurrentIndex(std::min(3, m_context->count() - 1));
    }
    showMemory();
}

void FitView::showNoPlan() {
    m_bytes = 0;
    m_slider->setEnabled(false);
    m_grid->hide();
    for (QLabel* label : {m_size, m_prediction, m_memory})
        label->clear();
}

void FitView::showMemory() {
    m_memory->setText(m_bytes == 0 ? QString()
                                   : m_scene->memory.describe(m_bytes, m_context->currentData().toULongLong()));
}

} // namespace ws
