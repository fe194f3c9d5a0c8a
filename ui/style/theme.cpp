#include "ui/style/theme.h"

#include "ui/style/widget_style.h"

#include <QApplication>
#include <QFile>
#include <QIconEngine>
#include <QPainter>
#include <QPalette>
#include <QSvgRenderer>

#include <array>

// Resources in a static library have to be asked for, from outside any namespace.
static void loadResources() {
    Q_INIT_RESOURCE(resources);
}

namespace ws {
namespace {

struct InkRow {
    const char* name;
    QRgb light;
    QRgb dark;
};

constexpr auto inks = std::to_array<InkRow>({
    {"window", 0xF4F5F7, 0x1C1E22},
    {"surface", 0xFFFFFF, 0x25282D},
    {"stripe", 0xF9FAFB, 0x282B31},
    {"hover", 0xE9ECF1, 0x31353C},
    {"selection", 0xD9E5FB, 0x2C4066},
    {"line", 0xE0E3E8, 0x363A42},
    {"border", 0xC2C8D1, 0x50565F},
    {"text", 0x1C2128, 0xE6E8EB},
    {"muted", 0x5B6572, 0x9FA7B3},
    {"disabled", 0x9AA2AD, 0x6B727C},
    {"accent", 0x2458C9, 0x7DAAFF},
    {"onAccent", 0xFFFFFF, 0x10151F},
    {"success", 0x14795A, 0x55CBA3},
    {"warning", 0xA15F00, 0xF0B44C},
    {"danger", 0xC0331B, 0xFF8A73},
});

bool isDark = false;

QPalette themePalette() {
    using Pair = std::pair<QPalette::ColorRole, Ink>;
    QPalette palette(ink(Ink::Surface), ink(Ink::Window));
    for (const auto& [role, colour] : {Pair{QPalette::Base, Ink::Surface},
                                       {QPalette::AlternateBase, Ink::Stripe},
                                       {QPalette::Highlight, Ink::Accent},
                                       {QPalette::HighlightedText, Ink::OnAccent},
                                       {QPalette::PlaceholderText, Ink::Muted},
                                       {QPalette::Link, Ink::Accent},
                                       {QPalette::ToolTipBase, Ink::Surface},
                                       {QPalette::ToolTipText, Ink::Text}})
        palette.setColor(role, ink(colour));
    for (const auto role : {QPalette::WindowText, QPalette::Text, QPalette::ButtonText}) {
        palette.setColor(role, ink(Ink::Text));
        palette.setColor(QPalette::Disabled, role, ink(Ink::Disabled));
    }
    return palette;
}

QByteArray resource(const QString& path) {
    QFile file(path);
    return file.open(QIODevice::ReadOnly) ? file.readAll() : QByteArray();
}

class TintedIcon : public QIconEngine {
public:
    TintedIcon(const QString& name, Ink role) : m_svg(resource(":/icons/" + name + ".svg")), m_role(role) {}

    QIconEngine* clone() const override { return new TintedIcon(*this); }

    void paint(QPainter* painter, const QRect& rect, QIcon::Mode mode, QIcon::State /*state*/) override {
        const QColor colour = ink(mode == QIcon::Disabled ? Ink::Disabled : m_role);
        QSvgRenderer renderer(QByteArray(m_svg).replace("currentColor", colour.name().toLatin1()));
        renderer.setAspectRatioMode(Qt::KeepAspectRatio);
        renderer.render(painter, rect);
    }

    QPixmap pixmap(const QSize& size, QIcon::Mode mode, QIcon::State state) override {
        QPixmap pixmap(size);
        pixmap.fill(Qt::transparent);
        QPainter painter(&pixmap);
        paint(&painter, pixmap.rect(), mode, state);
        return pixmap;
    }

private:
    QByteArray m_svg;
    Ink m_role;
};

} // namespace

void applyTheme(ThemeChoice choice) {
    // The first call sees the platform's palette, and later ones would see ours.
    static const bool systemIsDark = [] {
        loadResources();
        const bool dark = QApplication::palette().window().color().lightness() < 128;
        QApplication::setStyle(new WidgetStyle);
        return dark;
    }();
    isDark = choice == ThemeChoice::System ? systemIsDark : choice == ThemeChoice::Dark;

    QString sheet = QString::fromUtf8(resource(":/style.qss"));
    for (size_t role = 0; role < inks.size(); ++role)
        sheet.replace(QString("@") + inks[role].name, ink(static_cast<Ink>(role)).name());
    // Widgets under a style sheet keep the palette that they had when it was set.
    qApp->setStyleSheet({});
    QApplication::setPalette(themePalette());
    qApp->setStyleSheet(sheet);
}

QColor ink(Ink role) {
    const InkRow& row = inks[static_cast<size_t>(role)];
    return isDark ? row.dark : row.light;
}

QIcon icon(const char* name, Ink role) {
    return QIcon(new TintedIcon(name, role));
}

QFont scaledFont(double factor, QFont::Weight weight) {
    QFont font = QApplication::font();
    font.setPointSizeF(QFontInfo(font).pointSizeF() * factor);
    font.setWeight(weight);
    return font;
}

} // namespace ws
