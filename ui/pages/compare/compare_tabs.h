#pragma once

#include "ui/document/measuring.h"
#include "ui/pages/compare/difference_panel.h"

#include <QTabWidget>

namespace ws {

/// The tensors of a comparison, and beside them a tab for each topic of its other differences.
class CompareTabs : public QTabWidget {
    Q_OBJECT

public:
    explicit CompareTabs(QWidget* tensors);

    /// Lists the differences in the background, unless they are those that are shown. `paired` may be null.
    void present(const PairedModelsPtr& paired, bool mayDownload);

private:
    void showDifferences(const Result<Differences>& differences);

    std::vector<std::pair<QString, DifferencePanel*>> m_topics;
    PairedModelsPtr m_paired;
    bool m_mayDownload = false;
    LatestJob m_listing;
};

} // namespace ws
