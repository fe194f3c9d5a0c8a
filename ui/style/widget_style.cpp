#include "ui/style/widget_style.h"

#include "ui/style/theme.h"

#include <QDialogButtonBox>
#include <QPainter>
#include <QStyleOption>

namespace ws {

namespace {

constexpr int comboIndent = 4;

void paintChevron(QPainter& painter, QPointF centre, qreal rise, bool isEnabled) {
    painter.setPen(QPen(ink(isEnabled ? Ink::Muted : Ink::Border), 1.4, Qt::SolidLine, Qt::RoundCap, Qt::RoundJoin));
    painter.drawPolyline(QPolygonF({{-3, rise}, {0, -rise}, {3, rise}}).translated(centre));
}

} // namespace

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

void WidgetStyle::drawComplexControl(ComplexControl control, const QStyleOptionComplex* option, QPainter* painter,
                                     const QWidget* widget) const {
    if (control != CC_ComboBox && control != CC_SpinBox) {
        QProxyStyle::drawComplexControl(control, option, painter, widget);
        return;
    }
    const bool isEnabled = option->state.testFlag(State_Enabled);
    const bool isHovered = isEnabled && control == CC_ComboBox && option->state.testFlag(State_MouseOver);
    const auto centreOf = [&](SubControl part) {
        return QRectF(subControlRect(control, option, part, widget)).center();
    };
    painter->save();
    painter->setRenderHint(QPainter::Antialiasing);
    painter->setPen(ink(!isEnabled ? Ink::Line : option->state.testFlag(State_HasFocus) ? Ink::Accent : Ink::Border));
    painter->setBrush(ink(isHovered ? Ink::Hover : Ink::Surface));
    painter->drawRoundedRect(QRectF(option->rect).adjusted(0.5, 0.5, -0.5, -0.5), 5, 5);
    if (const auto* spin = qstyleoption_cast<const QStyleOptionSpinBox*>(option)) {
        paintChevron(*painter, centreOf(SC_SpinBoxUp), 1.5,
                     spin->stepEnabled.testFlag(QAbstractSpinBox::StepUpEnabled));
        paintChevron(*painter, centreOf(SC_SpinBoxDown), -1.5,
                     spin->stepEnabled.testFlag(QAbstractSpinBox::StepDownEnabled));
    } else {
        paintChevron(*painter, {centreOf(SC_ComboBoxArrow).x() - 1, QRectF(option->rect).center().y()}, -1.5,
                     isEnabled);
    }
    painter->restore();
}

QRect WidgetStyle::subControlRect(ComplexControl control, const QStyleOptionComplex* option, SubControl part,
                                  const QWidget* widget) const {
    const QRect rect = QProxyStyle::subControlRect(control, option, part, widget);
    return control == CC_ComboBox && part == SC_ComboBoxEditField ? rect.adjusted(comboIndent, 0, 0, 0) : rect;
}

QSize WidgetStyle::sizeFromContents(ContentsType type, const QStyleOption* option, const QSize& contents,
                                    const QWidget* widget) const {
    const QSize size = QProxyStyle::sizeFromContents(type, option, contents, widget);
    const bool isBox = type == CT_ComboBox || type == CT_SpinBox;
    return isBox ? QSize(size.width() + comboIndent, std::max(size.height(), option->fontMetrics.height() + 12)) : size;
}

int WidgetStyle::styleHint(StyleHint hint, const QStyleOption* option, const QWidget* widget,
                           QStyleHintReturn* returnData) const {
    // Cancel comes before the action in every dialog, ours and Qt's alike.
    if (hint == SH_DialogButtonLayout)
        return QDialogButtonBox::GnomeLayout;
    return hint == SH_DialogButtonBox_ButtonsHaveIcons ? 0 : QProxyStyle::styleHint(hint, option, widget, returnData);
}

} // namespace ws
