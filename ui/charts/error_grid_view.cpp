#include "ui/charts/error_grid_view.h"

#include "core/analysis/figures.h"
#include "ui/charts/heat_legend.h"
#include "ui/style/heat_colours.h"
#include "ui/style/theme.h"

#include <QPainter>

namespace ws {

const PairResult* ErrorGridView::resultOf(const TensorPair* pair) const {
    return pair ? &m_comparison->results()[m_comparison->paired()->indexOf(*pair)] : nullptr;
}

ErrorGridView::State ErrorGridView::stateOf(const PairResult* result) {
    if (!result || result->likeness == Likeness::Pending || result->likeness == Likeness::NotDownloaded)
        return State::Waiting;
    if (result->likeness == Likeness::Identical)
        return State::Identical;
    if (result->likeness == Likeness::Rounded)
        return State::Rounded;
    if (result->likeness != Likeness::Different || result->badness() <= 0)
        return State::Unmatched;
    return std::isfinite(result->badness()) ? State::Measured : State::OffScale;
}

const TensorPair* ErrorGridView::worstOf(const std::vector<size_t>& tensors) const {
    if (!m_comparison || !m_comparison->paired())
        return nullptr;
    // A model's own tensors have the same positions with its mmproj file as without.
    if (m_comparison->paired()->model.get() != &model() && m_comparison->model().get() != &model())
        return nullptr;
    const std::vector<const TensorPair*>& pairs = m_comparison->paired()->byPosition;
    return pairs[*std::ranges::max_element(tensors, {}, [&](size_t position) {
        const PairResult* result = resultOf(pairs[position]);
        const State state = stateOf(result);
        // What could not be compared must not hide behind what could.
        constexpr std::array ranks{2, 0, 1, 4, 5, 3};
        return result ? std::pair(ranks[static_cast<size_t>(state)], result->badness()) : std::pair(-1, 0.0);
    })];
}

void ErrorGridView::survey() {
    double low = std::numeric_limits<double>::max();
    double high = 0;
    m_states.clear();
    for (const auto& [place, cell] : grid().cells) {
        const PairResult* result = resultOf(worstOf(cell.tensors));
        m_states.insert(stateOf(result));
        if (stateOf(result) == State::Measured) {
            low = std::min(low, result->badness());
            high = std::max(high, result->badness());
        }
    }
    m_scale = heatScale(low, high, Scale::Unit::Share);
}

LayerGridView::Look ErrorGridView::lookOf(State state) {
    const auto between = [](const QColor& from, const QColor& to) {
        return QColor((3 * from.red() + to.red()) / 4, (3 * from.green() + to.green()) / 4,
                      (3 * from.blue() + to.blue()) / 4);
    };
    const std::array looks{Look{ink(Ink::Stripe)}, Look{ink(Ink::Line), "="},
                           Look{between(ink(Ink::Line), ink(Ink::Accent)), "≈"}, Look{ink(Ink::Disabled), "?", true},
                           Look{offScaleColour, "∞", true}};
    return looks[static_cast<size_t>(state)];
}

LayerGridView::Look ErrorGridView::lookOf(const LayerGrid::Cell& cell) const {
    const PairResult* result = resultOf(worstOf(cell.tensors));
    if (stateOf(result) != State::Measured)
        return lookOf(stateOf(result));
    return {heatColourOf(m_scale, result->badness()), formatShare(result->badness())};
}

QString ErrorGridView::describe(size_t position) const {
    const QString name = displayText(model().tensors[position]->name);
    const PairResult* result = resultOf(worstOf({position}));
    if (stateOf(result) == State::Measured)
        return msg("%1   relative RMSE %2", name, formatShare(result->badness()));
    return result ? name + "   " + likenessTitle(result->likeness).toLower() : name;
}

qreal ErrorGridView::paintLegend(QPainter& painter, const QRectF& area) const {
    painter.setFont(scaledFont(0.85));
    QRectF rest = area;
    if (m_states.contains(State::Measured)) {
        const qreal width = std::min(area.width() * 0.4, 240.0);
        painter.setPen(ink(Ink::Muted));
        painter.drawText(QRectF(0, area.top() - 6, area.left() - 10, area.height()), Qt::AlignRight | Qt::AlignVCenter,
                         tr("Rel. RMSE"));
        paintHeatLegend(painter, {area.left(), area.top() - 2, width, area.height()}, m_scale);
        rest.setLeft(rest.left() + width + 20);
    }
    const std::array names{tr("not read yet"), tr("identical"), tr("equal after rounding"), tr("• no figure"),
                           tr("• NaN or ∞")};
    for (const State state : m_states) {
        if (state != State::Measured)
            rest.setLeft(rest.left() +
                         paintLegendEntry(painter, rest, lookOf(state).colour, names[static_cast<size_t>(state)]));
    }
    return rest.left() - area.left();
}

} // namespace ws
