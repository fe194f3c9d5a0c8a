#pragma once

#include "ui/charts/heat_map_view.h"
#include "ui/inspector/inspector_tab.h"
#include "ui/inspector/reference_prompt.h"
#include "ui/widgets/refinement_line.h"

#include <QComboBox>
#include <QSpinBox>

namespace ws {

/// A heat map of a tensor's magnitudes, or of its error.
class MapTab : public InspectorTab {
    Q_OBJECT

public:
    MapTab();

    ReferencePrompt& prompt() const { return *m_prompt; }

Q_SIGNALS:
    /// The row-major index of the largest value under a cell that was picked.
    void valuePicked(uint64_t index);

protected:
    void start() override;
    void clear() override;

private:
    /// The map is of `values`, less `reference` if there is one.
    struct Mapped {
        TensorData values;
        std::optional<TensorData> reference;

        TensorData dataFor(Extent extent) const;
    };

    QLayout* makeTools();
    void fillChoices();
    void followChoice();
    void requestMap();
    void findLargest(const Region& region);

    QComboBox* m_choice = new QComboBox;
    QSpinBox* m_slice = new QSpinBox;
    HeatMapView* m_view = new HeatMapView;
    ReferencePrompt* m_prompt = new ReferencePrompt;
    RefinementLine* m_line = new RefinementLine;
    QString m_wanted; ///< the user's last choice, which a tensor may not offer
    std::optional<Mapped> m_mapped;
    LatestJob m_finding;
};

} // namespace ws
