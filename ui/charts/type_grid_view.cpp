#include "ui/charts/type_grid_view.h"

#include "ui/style/theme.h"
#include "ui/style/type_colours.h"

#include <QPainter>

namespace ws {

void TypeGridView::survey() {
    m_types.clear();
    m_hasChanges = false;
    for (const auto& [place, cell] : grid().cells) {
        m_types.try_emplace(cell.mainType());
        m_hasChanges = m_hasChanges || lookOf(cell).isMarked;
    }
}

LayerGridView::Look TypeGridView::lookOf(const LayerGrid::Cell& cell) const {
    const auto isChanged = [this](size_t position) { return !model().tensors[position]->change.isEmpty(); };
    return {typeColour(cell.mainType()), displayText(cell.mainType()->name),
            m_marks == Marks::PendingChanges && std::ranges::any_of(cell.tensors, isChanged)};
}

QString TypeGridView::describe(size_t position) const {
    const Tensor& tensor = *model().tensors[position];
    return msg("%1   %2   %3   %4", tensor.name, tensor.storedType()->name, formatShape(tensor.data.shape),
               formatBytes(tensor.storedSize()));
}

qreal TypeGridView::paintLegend(QPainter& painter, const QRectF& area) const {
    QRectF rest = area;
    for (const auto& [type, tally] : m_types)
        rest.setLeft(rest.left() + paintTypeBadge(painter, rest, type) + 6);
    QRectF remark = rest.adjusted(6, 0, 0, 0);
    painter.setPen(ink(Ink::Muted));
    painter.drawText(remark, Qt::AlignVCenter, m_hasChanges ? tr("• pending change") : QString(), &remark);
    return rest.left() - area.left() + remark.width() + 12;
}

} // namespace ws
