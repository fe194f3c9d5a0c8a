#include "ui/charts/histogram_chart.h"

#include "core/analysis/figures.h"
#include "ui/style/theme.h"
#include "ui/style/type_colours.h"

#include <QAreaSeries>
#include <QLineSeries>

namespace ws {
namespace {

using Range = std::pair<double, double>;

QColor colourOf(const HistogramChart::Curve& curve) {
    return curve.type ? typeColour(curve.type) : ink(Ink::Text);
}

/// Types of one width have like colours, so each curve has its own line as well.
QPen penOf(const HistogramChart::Curve& curve, size_t index) {
    constexpr std::array styles{Qt::SolidLine, Qt::SolidLine, Qt::DashLine, Qt::DotLine, Qt::DashDotLine};
    return {outlineOf(colourOf(curve)), 1.3, styles[index % styles.size()], Qt::FlatCap, Qt::MiterJoin};
}

} // namespace

HistogramChart::HistogramChart(Kind kind)
    : PlotView(kind == Kind::Values ? tr("Histogram of the values") : tr("Histogram of the errors")), m_kind(kind) {}

void HistogramChart::setCurves(std::vector<Curve> curves, const QString& emptyText) {
    std::erase_if(curves, [](const Curve& curve) { return curve.histogram.isEmpty(); });
    m_curves = std::move(curves);
    m_emptyText = emptyText;
    rebuild();
}

QToolButton* HistogramChart::makeLogButton() {
    auto* button = new QToolButton;
    button->setObjectName("logScale");
    button->setText(tr("Log"));
    button->setCheckable(true);
    button->setToolTip(tr("Count on a logarithmic scale, which shows rare values"));
    button->setAccessibleName(button->toolTip());
    connect(button, &QToolButton::toggled, this, [this](bool isChecked) {
        m_isLogarithmic = isChecked;
        rebuild();
    });
    return button;
}

void HistogramChart::restyle() {
    PlotView::restyle();
    rebuild();
}

const Histogram& HistogramChart::shownOf(const Curve& curve) const {
    return m_isLogarithmic || curve.closeUp.isEmpty() ? curve.histogram : curve.closeUp;
}

Range HistogramChart::rangeOf(double tails, bool isCloseUp) const {
    Range range{std::numeric_limits<double>::max(), std::numeric_limits<double>::lowest()};
    for (const Curve& curve : m_curves) {
        const auto [low, high] = (isCloseUp ? shownOf(curve) : curve.histogram).bulk(tails);
        range = {std::min(range.first, low), std::max(range.second, high)};
    }
    return range;
}

PlotView::Axis HistogramChart::valueAxis() const {
    Axis axis{m_kind == Kind::Values ? tr("Value") : tr("Error")};
    auto [low, high] = rangeOf(0, false);
    // A linear count cannot show the rarest values, so they need not squeeze the others.
    if (const Range bulk = rangeOf(tailShare, true); !m_isLogarithmic) {
        const double share = (bulk.second - bulk.first) / (high - low);
        const bool hasCloseUp =
            std::ranges::any_of(m_curves, [](const Curve& curve) { return !curve.closeUp.isEmpty(); });
        if (hasCloseUp || (share > 0.015 && share < 0.7)) {
            std::tie(low, high) = bulk;
            axis.title = tr("%1, middle 99.9%").arg(axis.title);
        }
    }
    const double magnitude = std::max(-low, high);
    const bool isAllZero = magnitude < 1e-290;
    const bool isConstant = high - low <= magnitude * 1e-8;
    if (m_kind == Kind::Errors || isAllZero)
        std::tie(low, high) = isAllZero ? Range(-1, 1) : Range(-magnitude, magnitude);
    const double margin = isConstant && m_kind == Kind::Values ? magnitude : high / 40 - low / 40;
    axis.scale = {low - margin, high + margin};
    if (std::ranges::any_of(m_curves, &Curve::isSample))
        axis.title = tr("%1 (from a sample)").arg(axis.title);
    return axis;
}

// Curves may stand for unequally many values, so several are drawn as shares.
double HistogramChart::heightOf(const Histogram& histogram, uint64_t count) const {
    return static_cast<double>(count) / (m_curves.size() > 1 ? static_cast<double>(histogram.total()) : 1);
}

PlotView::Axis HistogramChart::countAxis() const {
    double lowest = std::numeric_limits<double>::max();
    double highest = 0;
    for (const Histogram& bars : m_bars) {
        lowest = std::min(lowest, heightOf(bars, 1));
        highest = std::max(highest, heightOf(bars, std::ranges::max(bars.counts())));
    }
    const auto unit = m_curves.size() > 1 ? Scale::Unit::Share : Scale::Unit::Count;
    return {m_curves.size() > 1 ? tr("Share") : tr("Count"),
            m_isLogarithmic ? Scale{lowest * 0.4, highest * 2, true, unit} : Scale{0, highest * 1.08, false, unit}};
}

void HistogramChart::rebuild() {
    m_bars.clear();
    if (m_curves.empty()) {
        showOnly(m_emptyText);
        return;
    }
    chart()->removeAllSeries();
    const Axis values = valueAxis();
    const double bins = std::clamp(2 * std::sqrt(static_cast<double>(m_curves.front().histogram.total())), 48.0, 160.0);
    int exponent = std::ilogb(values.scale.high / bins - values.scale.low / bins) + 1;
    for (const Curve& curve : m_curves)
        exponent = std::max(exponent, shownOf(curve).exponent());
    for (const Curve& curve : m_curves)
        m_bars.push_back(shownOf(curve).coarsened(exponent));
    setAxes(values, countAxis());
    for (size_t index = 0; index < m_curves.size(); ++index)
        addCurve(index);
}

void HistogramChart::addCurve(size_t index) {
    const Histogram& bars = m_bars[index];
    const auto edge = [&](size_t bin) { return std::clamp(across().positionOf(bars.edge(bin)), 0.0, 1.0); };
    const double perValue = heightOf(bars, 1);
    QList<QPointF> steps;
    for (size_t bin = 0; bin < bars.counts().size(); ++bin) {
        const auto count = static_cast<double>(bars.counts()[bin]);
        const double height = count == 0 ? 0 : up().positionOf(count * perValue);
        if (edge(bin) < edge(bin + 1))
            steps << QPointF(edge(bin), height) << QPointF(edge(bin + 1), height);
    }
    auto* area = new QAreaSeries;
    auto* outline = new QLineSeries(area);
    outline->replace(steps);
    area->setUpperSeries(outline);
    addSeries(area);
    QColor fill = colourOf(m_curves[index]);
    fill.setAlphaF(!m_curves[index].type ? 0.08F : m_curves.size() > 1 ? 0.25F : 0.7F);
    area->setBrush(fill);
    area->setPen(penOf(m_curves[index], index));
}

void HistogramChart::drawForeground(QPainter* painter, const QRectF& rect) {
    PlotView::drawForeground(painter, rect);
    const int line = fontMetrics().height() + 1;
    const int rows = std::max(qFloor(chart()->plotArea().height() / line) - 1, 1);
    for (size_t index = 0; index < m_curves.size(); ++index) {
        if (m_curves[index].name.isEmpty())
            continue;
        const auto [column, row] = std::div(static_cast<int>(index), rows);
        const QPointF start = pointOf({0, 1}) + QPointF(6 + column * 6 * line, (row + 0.7) * line);
        QPen pen = penOf(m_curves[index], index);
        pen.setWidthF(2);
        painter->setPen(pen);
        painter->drawLine(start, start + QPointF(16, 0));
        painter->setPen(ink(Ink::Text));
        painter->drawText(QRectF(start + QPointF(21, -line), QSizeF(width(), 2 * line)), Qt::AlignVCenter,
                          m_curves[index].name);
    }
}

QString HistogramChart::hoverText(QPointF point) const {
    const QRectF area = chart()->plotArea();
    const double width = m_bars.front().width();
    const double start = std::floor(across().valueAt((point.x() - area.left()) / area.width()) / width) * width;
    QStringList lines{tr("From %1 to %2").arg(formatFigure(start), formatFigure(start + width))};
    for (size_t index = 0; index < m_bars.size(); ++index) {
        const Histogram& bars = m_bars[index];
        const double bin = std::round((start - bars.edge(0)) / width);
        const bool isWithin = bin >= 0 && bin < static_cast<double>(bars.counts().size());
        const uint64_t count = isWithin ? bars.counts()[static_cast<size_t>(bin)] : 0;
        const QString amount =
            msg(m_curves[index].isSample ? "%1 in the sample, %2" : "%1, %2", counted(count, "%1 value", "%1 values"),
                formatShare(static_cast<double>(count) / static_cast<double>(bars.total())));
        lines << (m_curves[index].name.isEmpty() ? amount : m_curves[index].name + ": " + amount);
    }
    return lines.join('\n');
}

} // namespace ws
