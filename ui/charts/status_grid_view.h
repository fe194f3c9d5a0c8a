#pragma once

#include "ui/charts/layer_grid_view.h"

namespace ws {

/// The layer grid with each cell in the colour of its worst tensor's status in an audit.
class StatusGridView : public LayerGridView {
    Q_OBJECT

public:
    explicit StatusGridView(std::shared_ptr<const ShownAudit> shown);

protected:
    void survey() override;
    Look lookOf(const LayerGrid::Cell& cell) const override;
    QString describe(size_t position) const override;
    qreal paintLegend(QPainter& painter, const QRectF& area) const override;

private:
    std::shared_ptr<const ShownAudit> m_shown;
    std::vector<bool> m_isFaulted; ///< for each tensor, whether an error names it
    std::set<Preservation> m_statuses;
    bool m_hasFaults = false;
};

} // namespace ws
