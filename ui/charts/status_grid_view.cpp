#include "ui/charts/status_grid_view.h"

#include "core/audit/report.h"
#include "ui/charts/heat_legend.h"

namespace ws {
namespace {

const QColor faultColour(preservationColour(Preservation::Missing));
constexpr auto faultSign = "!";

} // namespace

StatusGridView::StatusGridView(std::shared_ptr<const ShownAudit> shown)
    : LayerGridView(tr("Status by layer and role")),
      m_shown(std::move(shown)),
      m_isFaulted(faultedTensors(m_shown->audit)) {}

void StatusGridView::survey() {
    m_statuses.clear();
    m_hasFaults = false;
    for (const auto& [place, cell] : grid().cells) {
        if (lookOf(cell).label == faultSign)
            m_hasFaults = true;
        else
            m_statuses.insert(worstOf(m_shown->audit, cell.tensors));
    }
}

LayerGridView::Look StatusGridView::lookOf(const LayerGrid::Cell& cell) const {
    if (std::ranges::any_of(cell.tensors, [this](size_t position) { return m_isFaulted[position]; }))
        return {faultColour, faultSign};
    const Preservation status = worstOf(m_shown->audit, cell.tensors);
    return {preservationColour(status), preservationSign(status)};
}

QString StatusGridView::describe(size_t position) const {
    const Tensor& tensor = *model().tensors[position];
    return msg(m_isFaulted[position] ? "%1   %2   %3, fails" : "%1   %2   %3", tensor.name, tensor.storedType()->name,
               preservationTitle(m_shown->audit.statuses[position]).toLower());
}

qreal StatusGridView::paintLegend(QPainter& painter, const QRectF& area) const {
    QRectF rest = area;
    const auto add = [&](const QColor& colour, const char* sign, const QString& text) {
        rest.setLeft(rest.left() + paintLegendEntry(painter, rest, colour, QString(sign) + ' ' + text));
    };
    for (const Preservation status : m_statuses)
        add(preservationColour(status), preservationSign(status), preservationTitle(status).toLower());
    if (m_hasFaults)
        add(faultColour, faultSign, tr("fails"));
    return rest.left() - area.left();
}

} // namespace ws
