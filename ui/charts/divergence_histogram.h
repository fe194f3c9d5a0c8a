#pragma once

#include "core/quality/divergence.h"
#include "ui/charts/plot_view.h"

namespace ws {

/// The tint of a token that diverges so much: none up to 0.01, and full from about 3 on.
QColor divergenceTint(double divergence);

/// How many tokens diverge how much. Each bar has the tint of its tokens, so this is also the key to a coloured text.
class DivergenceHistogram : public PlotView {
    Q_OBJECT

public:
    DivergenceHistogram();

    void setTokens(const std::vector<ScoredToken>& tokens);
    const std::vector<uint64_t>& counts() const { return m_counts; }

protected:
    QString hoverText(QPointF point) const override;
    void drawForeground(QPainter* painter, const QRectF& rect) override;

private:
    double edge(size_t bin) const;

    std::vector<uint64_t> m_counts;
};

} // namespace ws
