#include "ui/inspector/map_tab.h"

#include "core/analysis/type_trials.h"
#include "core/model/arithmetic.h"
#include "ui/charts/save_picture.h"
#include "ui/widgets/data_table.h"

namespace ws {
namespace {

constexpr int magnitudeChoice = 0;

} // namespace

TensorData MapTab::Mapped::dataFor(Extent extent) const {
    const TensorData readable = readableFor(extent, values);
    return reference ? difference(readable, readableFor(extent, *reference)) : readable;
}

MapTab::MapTab() {
    m_prompt->hide();
    connect(m_view, &HeatMapView::mapWanted, this, &MapTab::requestMap);
    connect(m_view, &HeatMapView::picked, this, &MapTab::findLargest);
    auto* foot = new QHBoxLayout;
    foot->setContentsMargins(16, 0, 8, 8);
    foot->addWidget(m_line);

    auto* rows = new QVBoxLayout(this);
    rows->setContentsMargins({});
    rows->setSpacing(4);
    rows->addLayout(makeTools());
    rows->addWidget(m_view, 1);
    rows->addWidget(m_prompt, 1);
    rows->addLayout(foot);
}

QLayout* MapTab::makeTools() {
    m_choice->setObjectName("mapChoice");
    m_choice->setAccessibleName(tr("What the map shows"));
    m_choice->setSizeAdjustPolicy(QComboBox::AdjustToContents);
    connect(m_choice, &QComboBox::activated, this, [this] {
        m_wanted = m_choice->currentText();
        followChoice();
    });
    m_slice->setPrefix(tr("Slice "));
    m_slice->setToolTip(tr("Which matrix of the stack, such as which expert"));
    m_slice->setAccessibleName(m_slice->toolTip());
    m_slice->hide();
    connect(m_slice, &QSpinBox::valueChanged, m_view, &HeatMapView::setSlice);

    auto* tools = new QHBoxLayout;
    tools->setContentsMargins(16, 8, 8, 0);
    tools->setSpacing(0);
    tools->addWidget(m_choice);
    tools->addSpacing(6);
    tools->addWidget(m_slice);
    tools->addStretch();
    const auto addButton = [&](const char* picture, const QString& purpose, const std::function<void()>& run) {
        QToolButton* button = iconButton(picture, purpose);
        button->setObjectName(picture);
        connect(button, &QToolButton::clicked, this, run);
        tools->addWidget(button);
    };
    addButton("zoom-in", tr("Zoom in (+, or the wheel). Drag to move, and double-click for the number"),
              [this] { m_view->zoom(2); });
    addButton("zoom-out", tr("Zoom out (-)"), [this] { m_view->zoom(0.5); });
    addButton("fit", tr("Show everything (0)"), [this] { m_view->zoomOut(); });
    tools->addWidget(savePictureButton(m_view, "map"));
    return tools;
}

void MapTab::clear() {
    m_mapped.reset();
    m_line->cancel();
    m_finding.cancel();
    m_view->showMessage({});
    m_prompt->hide();
    m_view->show();
}

void MapTab::start() {
    fillChoices();
    const MatrixStack stack = MatrixStack::of(subject()->values.shape);
    const QSignalBlocker quiet(m_slice);
    m_slice->setRange(0, static_cast<int>(std::clamp<uint64_t>(stack.slices, 1, std::numeric_limits<int>::max())) - 1);
    m_slice->setValue(0);
    m_slice->setVisible(stack.slices > 1);
    m_view->setStack(stack);
    followChoice();
}

void MapTab::fillChoices() {
    const ErrorBasis& basis = subject()->basis;
    m_choice->clear();
    m_choice->addItem(tr("Magnitude"));
    if (basis.stored || basis.needsReference)
        m_choice->addItem(tr("Error as stored"));
    for (const Type type : basis.original ? typesToTry(basis.original->shape) : std::vector<Type>())
        m_choice->addItem(msg("Error as %1", type->name), QVariant::fromValue(type));
    m_choice->setCurrentIndex(std::max(m_choice->findText(m_wanted), magnitudeChoice));
}

void MapTab::followChoice() {
    if (!subject())
        return;
    clear();
    const ErrorBasis& basis = subject()->basis;
    if (const auto type = m_choice->currentData().value<Type>(); type && basis.original)
        m_mapped = {roundTripped(*basis.original, type, subject()->scale), basis.original};
    else if (m_choice->currentIndex() == magnitudeChoice)
        m_mapped = {subject()->values};
    else if (basis.stored)
        m_mapped = {basis.stored->values, basis.stored->reference};

    if (!m_mapped) {
        m_view->hide();
        m_prompt->present(basis.remark, basis.needsReference);
        return;
    }
    // A reference with fewer rows leaves less to show.
    const MatrixStack stack = MatrixStack::of(m_mapped->values.shape);
    if (stack != m_view->stack()) {
        m_view->setStack(stack);
        m_slice->setValue(0);
    }
    requestMap();
}

void MapTab::requestMap() {
    if (!m_mapped)
        return;
    if (m_mapped->values.elements() == 0) {
        m_view->showMessage(tr("This tensor has no values."));
        return;
    }
    const Region region = m_view->region();
    m_line->refine(
        subject()->sources, region.rows * region.columns,
        [mapped = *m_mapped, region, cells = m_view->cellsWanted()](Extent extent, const Job& job) {
            HeatMap map = mapMagnitudes(mapped.dataFor(extent), region, cells.width(), cells.height(), extent, job);
            map.isSample = map.isSample || readableFor(extent, mapped.values).source != mapped.values.source;
            return map;
        },
        [this](const Result<HeatMap>& map) {
            if (map)
                m_view->setMap(*map, m_choice->currentText());
            else
                m_view->showMessage(map.error().message());
        });
}

void MapTab::findLargest(const Region& region) {
    if (!m_mapped)
        return;
    m_finding.start(
        subject()->sources, Job::Priority::Interactive,
        [mapped = *m_mapped, region](const Job& job) {
            return indexOfLargest(mapped.dataFor(Extent::Whole), region, job);
        },
        [this](const Result<uint64_t>& index) {
            if (index)
                Q_EMIT valuePicked(*index);
        });
}

} // namespace ws
