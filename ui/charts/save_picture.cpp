#include "ui/charts/save_picture.h"

#include "core/base/text.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/file_prompts.h"

#include <QBuffer>
#include <QGraphicsView>
#include <QPainter>
#include <QRegularExpression>
#include <QSvgGenerator>

namespace ws {
namespace {

constexpr auto titleProperty = "pictureTitle";

QString titleOf(const QWidget* widget) {
    while (widget && !widget->property(titleProperty).isValid())
        widget = widget->parentWidget();
    return widget ? widget->property(titleProperty).toString() : QString();
}

// A title wraps, since any part of it may be the one that tells of pending changes.
constexpr int titleFlags = Qt::AlignCenter | Qt::TextWordWrap;

QFont titleFont() {
    return scaledFont(0.9, QFont::DemiBold);
}

QRect pictureRect(const QWidget& chart) {
    const QString title = titleOf(&chart);
    const int text = QFontMetrics(titleFont()).boundingRect({0, 0, chart.width() - 16, 0}, titleFlags, title).height();
    return chart.rect().adjusted(0, 0, 0, title.isEmpty() ? 0 : text + chart.fontMetrics().height());
}

void draw(QWidget& chart, QPaintDevice& device) {
    QPainter painter(&device);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.fillRect(pictureRect(chart), ink(Ink::Surface));
    const QRect heading(8, 0, chart.width() - 16, pictureRect(chart).height() - chart.height());
    painter.setFont(titleFont());
    painter.setPen(ink(Ink::Text));
    painter.drawText(heading, titleFlags, titleOf(&chart));
    painter.translate(0, heading.height());
    if (auto* view = qobject_cast<QGraphicsView*>(&chart))
        view->render(&painter, chart.rect());
    else
        chart.render(&painter, {}, {}, QWidget::DrawChildren);
}

} // namespace

void setPictureTitle(QWidget& container, const QString& title) {
    container.setProperty(titleProperty, title);
}

QByteArray renderPicture(QWidget& chart, bool asSvg) {
    QBuffer buffer;
    buffer.open(QIODevice::WriteOnly);
    if (asSvg) {
        QSvgGenerator svg;
        svg.setOutputDevice(&buffer);
        svg.setResolution(chart.logicalDpiX());
        svg.setSize(pictureRect(chart).size());
        svg.setViewBox(pictureRect(chart));
        svg.setTitle(chart.accessibleName());
        svg.setDescription(msg("Drawn by Weightsmith"));
        draw(chart, svg);
    } else {
        QImage image(pictureRect(chart).size() * 2, QImage::Format_RGB32);
        image.setDevicePixelRatio(2);
        draw(chart, image);
        image.save(&buffer, "PNG");
    }
    // A viewer that lacks our font may otherwise draw no text at all.
    static const QRegularExpression family("(font-family=\"[^\"]*)\"");
    return asSvg ? QString::fromUtf8(buffer.data()).replace(family, "\\1, sans-serif\"").toUtf8() : buffer.data();
}

QToolButton* savePictureButton(QWidget* chart, const QString& name) {
    QToolButton* button = iconButton("save", msg("Save as PNG or SVG"));
    QObject::connect(button, &QToolButton::clicked, chart, [chart, name] {
        saveFileAs(
            chart,
            {msg("Save the chart"),
             QDir::home().filePath(name + ".png"),
             {msg("PNG image (*.png)"), msg("SVG image (*.svg)")}},
            [chart](const QString& path) { return renderPicture(*chart, path.endsWith(".svg", Qt::CaseInsensitive)); });
    });
    return button;
}

QWidget* chartWithSaveButton(QWidget* chart, const QString& name) {
    auto* both = new QWidget;
    auto* cells = new QGridLayout(both);
    cells->setContentsMargins({});
    cells->addWidget(chart, 0, 0);
    cells->addWidget(savePictureButton(chart, name), 0, 0, Qt::AlignTop | Qt::AlignRight);
    return both;
}

} // namespace ws
