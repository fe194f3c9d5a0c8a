#pragma once

#include <QToolButton>

namespace ws {

/// A chart as an SVG, or as a PNG at twice its size on screen.
QByteArray renderPicture(QWidget& chart, bool asSvg);

/// Pictures of the charts inside `container` get this heading.
void setPictureTitle(QWidget& container, const QString& title);

/// A button that saves `chart` as PNG or SVG under the suggested `name`.
QToolButton* savePictureButton(QWidget* chart, const QString& name);

/// The chart, with that button in its corner.
QWidget* chartWithSaveButton(QWidget* chart, const QString& name);

} // namespace ws
