#pragma once

#include "ui/charts/layer_grid_view.h"

namespace ws {

/// The layer grid with each cell in the colour of its type.
class TypeGridView : public LayerGridView {
    Q_OBJECT

public:
    enum class Marks : uint8_t { PendingChanges, None };

    explicit TypeGridView(Marks marks = Marks::PendingChanges)
        : LayerGridView(tr("Types by layer and role")), m_marks(marks) {}

protected:
    void survey() override;
    Look lookOf(const LayerGrid::Cell& cell) const override;
    QString describe(size_t position) const override;
    qreal paintLegend(QPainter& painter, const QRectF& area) const override;

private:
    Marks m_marks;
    TypeTallies m_types;
    bool m_hasChanges = false;
};

} // namespace ws
