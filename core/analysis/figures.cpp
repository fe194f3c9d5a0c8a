#include "core/analysis/figures.h"

#include <QLocale>

#include <array>
#include <charconv>

namespace ws {
namespace {

QString formatted(double value, char format, int digits, const char* unit = "") {
    if (std::isnan(value))
        return "–";
    if (std::isinf(value))
        return QString(value > 0 ? "∞" : "-∞") + unit;
    // Qt rounds a tie away from zero, and numpy and C to the even digit.
    std::array<char, 400> text{};
    const auto style = format == 'f'   ? std::chars_format::fixed
                       : format == 'e' ? std::chars_format::scientific
                                       : std::chars_format::general;
    std::to_chars(text.data(), &text.back(), value + 0.0, style, digits);
    return QString(text.data()) + unit;
}

constexpr std::array<ErrorFigure, 5> figures{{
    {"Rel. RMSE", "The size of the error as a share of the size of the reference: ‖x − reference‖ / ‖reference‖",
     "relative_rmse", [](const ErrorStats& error) { return error.relativeRmse(); }, formatShare},
    {"RMSE", "The root of the mean squared error", "rmse", [](const ErrorStats& error) { return error.rmse(); },
     formatFigure},
    {"Largest", "The largest error of any one value", "max_abs", [](const ErrorStats& error) { return error.largest; },
     formatFigure},
    {"Cosine", "1 if the values point the same way as the reference", "cosine",
     [](const ErrorStats& error) { return error.cosine(); }, [](double value) { return formatted(value, 'f', 6); }},
    {"SNR", "Signal to noise. One more bit for each weight adds about 6 dB", "snr_db",
     [](const ErrorStats& error) { return error.snr(); }, [](double value) { return formatted(value, 'f', 1, " dB"); }},
}};

} // namespace

QString formatFigure(double value) {
    return formatted(value, 'g', 4);
}

QString exactFigure(double value) {
    return std::isnan(value) ? QString() : QString::number(value, 'g', QLocale::FloatingPointShortest);
}

QString nonFiniteText(uint64_t count) {
    return counted(count, "%1 value differs by NaN or infinity", "%1 values differ by NaN or infinity");
}

QString formatShare(double share) {
    return share >= 1 ? formatted(100 * share, share < 1e4 ? 'f' : 'e', 0, "%") : formatted(100 * share, 'g', 3, "%");
}

std::span<const ErrorFigure> errorFigures() {
    return figures;
}

QString describeError(const ErrorStats& error) {
    QStringList parts;
    // A figure stays on one line with its title.
    for (const ErrorFigure& figure : figures)
        parts << QString(msg(figure.title) + ' ' + figure.textOf(error)).replace(' ', QChar::Nbsp);
    return parts.join(" · ");
}

} // namespace ws
