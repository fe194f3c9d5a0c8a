#pragma once

#include "core/analysis/error_stats.h"

/// How the figures of an analysis are written, so that the window and the command line agree.
namespace ws {

/// Four significant digits; a dash for noFigure.
QString formatFigure(double value);

/// Every digit, for CSV; nothing for noFigure.
QString exactFigure(double value);

/// "3 values differ by NaN or infinity"
QString nonFiniteText(uint64_t count);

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

/// "Rel. RMSE 7.13% · RMSE 0.0014 · …"
QString describeError(const ErrorStats& error);

} // namespace ws
