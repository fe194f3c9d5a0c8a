#include "ui/charts/divergence_histogram.h"

#include "core/quality/quality_text.h"
#include "ui/style/theme.h"

#include <cmath>

namespace ws {
namespace {

// The same for every model, so that two histograms can be compared. The outer bins take what lies beyond.
constexpr Scale divergenceScale{1e-4, 10, true};
constexpr size_t divergenceBins = 30;

} // namespace

QColor divergenceTint(double divergence) {
    const double strength = std::clamp(Scale{0.01, 3, true}.positionOf(std::max(divergence, 0.01)), 0.0, 1.0);
    return QColor::fromRgbF(0.93F, static_cast<float>(0.62 - 0.4 * strength), 0.1F,
                            static_cast<float>(0.72 * std::pow(strength, 1.4)));
}

DivergenceHistogram::DivergenceHistogram() : PlotView(tr("Histogram of the divergence by token")) {
    // The button that saves it goes at the right.
    chart()->setMargins({8, 7, 32, 0});
}

void DivergenceHistogram::setTokens(const std::vector<ScoredToken>& tokens) {
    m_counts.assign(divergenceBins, 0);
    for (const ScoredToken& token : tokens) {
        const double position = divergenceScale.positionOf(std::max<double>(token.divergence, divergenceScale.low));
        ++m_counts[std::min(static_cast<size_t>(position * divergenceBins), divergenceBins - 1)];
    }
    setAxes({tr("KL divergence of a token"), divergenceScale},
            {tr("Tokens"), {0, 1.08 * static_cast<double>(std::ranges::max(m_counts)), false, Scale::Unit::Count}});
    viewport()->update();
}

double DivergenceHistogram::edge(size_t bin) const {
    return static_cast<double>(bin) / static_cast<double>(m_counts.size());
}

void DivergenceHistogram::drawForeground(QPainter* painter, const QRectF& rect) {
    PlotView::drawForeground(painter, rect);
    painter->setPen(QPen(ink(Ink::Muted), 0.8));
    for (size_t bin = 0; bin < m_counts.size(); ++bin) {
        const QRectF bar(pointOf({edge(bin), up().positionOf(static_cast<double>(m_counts[bin]))}),
                         pointOf({edge(bin + 1), 0}));
        painter->fillRect(bar, ink(Ink::Surface));
        painter->setBrush(divergenceTint(divergenceScale.valueAt(edge(bin) + edge(1) / 2)));
        if (m_counts[bin] > 0)
            painter->drawRect(bar);
    }
}

QString DivergenceHistogram::hoverText(QPointF point) const {
    const QRectF area = chart()->plotArea();
    const size_t bin =
        std::min(static_cast<size_t>((point.x() - area.left()) / area.width() * divergenceBins), divergenceBins - 1);
    const QString low = formatDivergence(divergenceScale.valueAt(edge(bin)));
    const QString high = formatDivergence(divergenceScale.valueAt(edge(bin + 1)));
    const QString range = bin == 0                    ? msg("under %1", high)
                          : bin + 1 == divergenceBins ? msg("over %1", low)
                                                      : msg("from %1 to %2", low, high);
    return msg("%1 %2", counted(m_counts[bin], "%1 token", "%1 tokens"), range);
}

} // namespace ws
