#pragma once

#include <QLabel>

/// Qt takes any text that looks like HTML for HTML. Text from a file goes through these, so that it stays text.
namespace ws {

enum class LabelStyle : uint8_t { Body, Muted, Heading, Title };

QLabel* plainLabel(const QString& text = {}, LabelStyle style = LabelStyle::Body);

/// A plain label that wraps, can be copied from, and never makes its window wider.
QLabel* wrappingLabel(const QString& text = {}, LabelStyle style = LabelStyle::Body);

/// Lets a name without spaces wrap after its dots and dashes.
QString breakable(QString name);

/// A tensor's name in at most `width`. It loses the modules at its start, which its neighbours share, and then
/// ".weight", before it loses its layer or its role.
QString elidedName(const QString& name, const QFontMetrics& metrics, int width);

QString plainToolTip(const QString& text);

/// For a menu item or a button, where `&` marks a shortcut.
QString withoutMnemonic(QString text);

/// A path with the home folder as `~`.
QString displayPath(const QString& path);

} // namespace ws
