#include "ui/style/type_colours.h"

#include "core/base/text.h"
#include "ui/style/theme.h"

#include <QPainter>

#include <array>

namespace ws {
namespace {

struct ColourRow {
    std::string_view type;
    QRgb colour;
};

// One hue for each width, after Okabe and Ito's palette for colour-blind readers: blue for floats, green for 8 and 6
// bits, yellow for 5, orange for 4, red for 3, pink for 2, purple for 1. Types of one width differ in lightness.
// clang-format off
constexpr auto colours = std::to_array<ColourRow>({
    {"F64", 0x3D4F8F}, {"F32", 0x4A66B0}, {"BF16", 0x1E86C8}, {"F16", 0x7CC4F0},
    {"F8_E4M3", 0x35B8C4}, {"F8_E5M2", 0x1B8C99}, {"F8_E4M3FNUZ", 0x7FD6DE}, {"F8_E5M2FNUZ", 0x146873}, {"F8_E8M0", 0xB2E4E8},
    {"Q8_0", 0x00805F}, {"Q8_1", 0x0A6149}, {"Q8_K", 0x2A9D7C},
    {"Q6_K", 0x74CFA8}, {"F6_E2M3", 0xA5E0C6}, {"F6_E3M2", 0x4DB98C},
    {"Q5_K", 0xEDE15A}, {"Q5_1", 0xB3A826}, {"Q5_0", 0xD2C73C},
    {"Q4_K", 0xEBA11E}, {"Q4_1", 0x9E6A08}, {"Q4_0", 0xC4850D}, {"IQ4_NL", 0xF3C16A}, {"IQ4_XS", 0xF8D9A2},
    {"NVFP4", 0xC9A06A}, {"MXFP4", 0x8C6B3F}, {"F4", 0xE0C7A4},
    {"Q3_K", 0xC24E00}, {"IQ3_S", 0xEC8450}, {"IQ3_XXS", 0xF5B397},
    {"Q2_K", 0xCC79A7}, {"IQ2_S", 0xA94A80}, {"IQ2_XS", 0xE0A5C6}, {"IQ2_XXS", 0xF0CDE0}, {"Q2_0", 0x862F61}, {"TQ2_0", 0xD45A8A},
    {"IQ1_M", 0x9A7FD1}, {"IQ1_S", 0xC2B0E8}, {"TQ1_0", 0x7554B8}, {"Q1_0", 0x553893},
    {"FP8", 0x22A3B0}, {"FP8_BLOCK", 0x188895}, {"MXFP8", 0x5CC8D2}, {"INT8", 0x12936F}, {"GPTQ8", 0x0B7055}, {"MLX8", 0x3BAA88},
    {"INT7", 0x45B28A}, {"INT6", 0x62C59B}, {"MLX6", 0x8DD8B7}, {"INT5", 0xDFD44B}, {"MLX5", 0xC2B731},
    {"INT4", 0xE0961A}, {"INT4_G64", 0xE8A83C}, {"INT4_G32", 0xF2BD62}, {"GPTQ4", 0xB87A0B}, {"AWQ4", 0xF0B44C}, {"MLX4", 0xD48D12}, {"NF4", 0xF5CC85}, {"FP4", 0xA98550},
    {"INT3", 0xD6631F}, {"GPTQ3", 0xB04600}, {"MLX3", 0xF09A70},
    {"INT2", 0xC06596}, {"GPTQ2", 0x983C70}, {"MLX2", 0xD88FB7}, {"INT1", 0x6545A5},
    {"I64", 0x4F5660}, {"U64", 0x5C554F}, {"I32", 0x6A727E}, {"U32", 0x7A7068}, {"I16", 0x8891A0}, {"U16", 0x998E85},
    {"I8", 0xA9B2C0}, {"U8", 0xBDB3AA}, {"BOOL", 0xD5D9DF}, {"C64", 0x5F7F86},
});
// clang-format on

} // namespace

QColor typeColour(Type type) {
    constexpr QRgb unknown = 0x808080;
    const auto* row = std::ranges::find(colours, type->name, &ColourRow::type);
    return row == colours.end() ? unknown : row->colour;
}

QColor textColourOn(const QColor& background) {
    const float brightness = 0.299F * background.redF() + 0.587F * background.greenF() + 0.114F * background.blueF();
    return brightness > 0.5F ? QColor(0x14, 0x18, 0x1D) : QColor(Qt::white);
}

QColor outlineOf(const QColor& colour) {
    const bool isOnDark = ink(Ink::Surface).lightness() < 128;
    const float lightness = isOnDark ? std::max(colour.lightnessF(), 0.5F) : std::min(colour.lightnessF(), 0.42F);
    return QColor::fromHslF(colour.hslHueF(), colour.hslSaturationF(), lightness);
}

qreal paintTypeBadge(QPainter& painter, const QRectF& area, Type type) {
    painter.save();
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setFont(scaledFont(0.85, QFont::DemiBold));
    const QFontMetricsF metrics(painter.font());
    const QString name = metrics.elidedText(displayText(type->name), Qt::ElideRight, area.width() - 10);
    const qreal height = metrics.height() + 3;
    const QRectF badge(area.left(), area.center().y() - height / 2, metrics.horizontalAdvance(name) + 10, height);
    painter.setPen(Qt::NoPen);
    painter.setBrush(typeColour(type));
    painter.drawRoundedRect(badge, 4, 4);
    painter.setPen(textColourOn(typeColour(type)));
    painter.drawText(badge, Qt::AlignCenter, name);
    painter.restore();
    return badge.width();
}

} // namespace ws
