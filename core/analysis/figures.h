#pragma once

#include "core/analysis/error_stats.h"

/// How the figures of an analysis are written, so that the window and the command line agree.
namespace ws {

/// Four significant digits; a dash for noFigure.
QString formatFigure(double value);

/// "7.13%"
QString formatShare(double share);

struct ErrorFigure {
    const char* title;
    const char* help;
    const char* jsonKey;
    double (*of)(const ErrorStats&);
    QString (*format)(double);

    QString textOf(const ErrorStats& error) const { return format(of(error)); }
};

/// Relative RMSE, RMSE, the largest error, cosine and signal to noise.
std::span<const ErrorFigure> errorFigures();

} // namespace ws
