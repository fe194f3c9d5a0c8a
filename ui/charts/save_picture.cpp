#include "ui/charts/save_picture.h"

#include "core/base/text.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/prompts.h"

#include <QBuffer>
#include <QGraphicsView>
#include <QPainter>
#include <QSvgGenerator>

namespace ws {
namespace {

void draw(QWidget& chart, QPaintDevice& device) {
    QPainter painter(&device);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.fillRect(chart.rect(), ink(Ink::Surface));
    if (auto* view = qobject_cast<QGraphicsView*>(&chart))
        view->render(&painter, chart.rect());
    else
        chart.render(&painter, {}, {}, QWidget::DrawChildren);
}

} // namespace

QByteArray renderPicture(QWidget& chart, bool asSvg) {
    QBuffer buffer;
    buffer.open(QIODevice::WriteOnly);
    if (asSvg) {
        QSvgGenerator svg;
        svg.setOutputDevice(&buffer);
        svg.setResolution(chart.logicalDpiX());
        svg.setSize(chart.size());
        svg.setViewBox(chart.rect());
        svg.setTitle(chart.accessibleName());
        svg.setDescription(msg("Drawn by Weightsmith"));
        draw(chart, svg);
    } else {
        QImage image(chart.size() * 2, QImage::Format_RGB32);
        image.setDevicePixelRatio(2);
        draw(chart, image);
        image.save(&buffer, "PNG");
    }
    return buffer.data();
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

} // namespace ws
