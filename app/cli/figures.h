#pragma once

#include "core/analysis/figures.h"
#include "core/base/json_writer.h"

namespace ws::cli {

/// A figure that is undefined or infinite is null.
inline void addFigure(JsonWriter& json, const char* key, double value) {
    if (std::isfinite(value))
        json.key(key).number(value);
    else
        json.key(key).raw("null");
}

inline void addErrorFields(JsonWriter& json, const ErrorStats& error) {
    for (const ErrorFigure& figure : errorFigures())
        addFigure(json, figure.jsonKey, figure.of(error));
}

inline QStringList errorTitles() {
    QStringList titles;
    for (const ErrorFigure& figure : errorFigures())
        titles << msg(figure.title);
    return titles;
}

inline QStringList errorCells(const ErrorStats& error) {
    QStringList cells;
    for (const ErrorFigure& figure : errorFigures())
        cells << figure.textOf(error);
    return cells;
}

} // namespace ws::cli
