#pragma once

#include "ui/charts/amount_grid_view.h"
#include "ui/document/latest_job.h"
#include "ui/widgets/controls.h"

#include <QComboBox>

namespace ws {

/// What an adapter was trained on, and how much it changes each layer.
class AdapterCard : public Card {
    Q_OBJECT

public:
    AdapterCard();

    /// The card hides itself for any other model.
    void setSnapshot(const SnapshotPtr& snapshot);

Q_SIGNALS:
    void tensorsPicked(const std::vector<size_t>& tensors);

private:
    void showGrid();

    SnapshotPtr m_snapshot;
    QLabel* m_about;
    QComboBox* m_gridChoice = new QComboBox;
    AmountGridView* m_grid =
        new AmountGridView(tr("Change by layer and role"), tr("RMS"), tr("no figure"), Scale::Unit::Number);
    QWidget* m_save = nullptr;
    LatestJob m_job;
};

} // namespace ws
