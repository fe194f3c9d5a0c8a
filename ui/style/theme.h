#pragma once

#include <QColor>
#include <QFont>
#include <QIcon>

namespace ws {

enum class ThemeChoice : uint8_t { System, Light, Dark };

enum class Ink : uint8_t {
    Window,
    Surface,
    Stripe,
    Hover,
    Selection,
    Line,
    Border,
    Text,
    Muted,
    Disabled,
    Accent,
    OnAccent,
    Success,
    Warning,
    Danger
};

/// Sets the application's style, palette and style sheet.
void applyTheme(ThemeChoice choice);

/// A colour of the current theme.
QColor ink(Ink role);

/// An icon of resources/icons that follows the theme.
QIcon icon(const char* name, Ink role = Ink::Text);

/// A font in proportion to the application's.
QFont scaledFont(double factor, QFont::Weight weight = QFont::Normal);

} // namespace ws
