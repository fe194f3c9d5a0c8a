#include "ui/style/widget_style.h"

#include "ui/style/theme.h"

#include <QDialogButtonBox>
#include <QPainter>
#include <QStyleOption>

namespace ws {

void WidgetStyle::drawPrimitive(PrimitiveElement element, const QStyleOption* option, QPainter* painter,
                                const QWidget* widget) const {
    const bool isRadio = element == PE_IndicatorRadioButton;
    if (!isRadio && element != PE_IndicatorCheckBox && element != PE_IndicatorItemViewItemCheck) {
        QProxyStyle::drawPrimitive(element, option, painter, widget);
        return;
    }
    const bool isOn = option->state.testFlag(State_On);
    const QColor colour = ink(!option->state.testFlag(State_Enabled) ? Ink::Disabled : isOn ? Ink::Accent : Ink::Muted);
    const QRectF box = QRectF(option->rect).adjusted(0.5, 0.5, -0.5, -0.5);
    const qreal radius = isRadio ? box.width() / 2 : 3;
    painter->save();
    painter->setRenderHint(QPainter::Antialiasing);
    painter->setPen(colour);
    painter->setBrush(isOn ? colour : ink(Ink::Surface));
    painter->drawRoundedRect(box, radius, radius);
    painter->translate(box.center());
    painter->scale(box.width() / 13, box.width() / 13);
    painter->setPen(QPen(ink(Ink::OnAccent), isRadio ? 5.5 : 1.8, Qt::SolidLine, Qt::RoundCap, Qt::RoundJoin));
    if (isOn && isRadio)
        painter->drawPoint(QPointF());
    else if (isOn)
        painter->drawPolyline(QPolygonF({{-3.2, 0.2}, {-1, 2.5}, {3.2, -2.5}}));
    painter->restore();
}

int WidgetStyle::styleHint(StyleHint hint, const QStyleOption* option, const QWidget* widget,
                           QStyleHintReturn* returnData) const {
    // Cancel comes before the action in every dialog, ours and Qt's alike.
    if (hint == SH_DialogButtonLayout)
        return QDialogButtonBox::GnomeLayout;
    return hint == SH_DialogButtonBox_ButtonsHaveIcons ? 0 : QProxyStyle::styleHint(hint, option, widget, returnData);
}

} // namespace ws
