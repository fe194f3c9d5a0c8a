#pragma once

#include "core/analysis/histogram.h"
#include "core/codec/type.h"
#include "ui/charts/plot_view.h"

#include <QToolButton>

namespace ws {

/// One histogram, or several over each other.
class HistogramChart : public PlotView {
    Q_OBJECT

public:
    enum class Kind : uint8_t { Values, Errors };

    struct Curve {
        QString name;        ///< for the legend; may be empty
        Type type = nullptr; ///< gives the colour; null draws it in the text's
        Histogram histogram;
        Histogram closeUp; ///< if not empty, it stands in for `histogram` on a linear scale
        bool isSample = false;
    };

    explicit HistogramChart(Kind kind);

    /// `emptyText` is shown if none of them has a value.
    void setCurves(std::vector<Curve> curves, const QString& emptyText);
    void showMessage(const QString& text) { setCurves({}, text); }
    const std::vector<Curve>& curves() const { return m_curves; }

    /// A button that switches between linear and logarithmic counts.
    QToolButton* makeLogButton();

protected:
    void restyle() override;
    QString hoverText(QPointF point) const override;
    void drawForeground(QPainter* painter, const QRectF& rect) override;

private:
    void rebuild();
    const Histogram& shownOf(const Curve& curve) const;
    std::pair<double, double> rangeOf(double tails, bool isCloseUp) const;
    Axis valueAxis() const;
    Axis countAxis() const;
    double heightOf(const Histogram& histogram, uint64_t count) const;
    void addCurve(size_t index);

    Kind m_kind;
    std::vector<Curve> m_curves;
    std::vector<Histogram> m_bars; ///< the curves in bins of one width
    QString m_emptyText;
    bool m_isLogarithmic = false;
};

} // namespace ws
