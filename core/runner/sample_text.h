#pragma once

#include <QString>

#include <string>

namespace ws {

/// A text for a model to read.
struct SampleText {
    QString name;
    std::string bytes;
    bool isBuiltIn = false;

    /// The file at `path`, or without one our own text for calibrating and probing. Throws if it is no text.
    static SampleText forCalibrating(const QString& path);

    /// The same, where our own text is one that calibration never sees.
    static SampleText forMeasuring(const QString& path);

    /// The whole as short excerpts from all over it, the first few as well as the rest, for a run that reads only a
    /// little. At most about `mostBytes` of them.
    SampleText excerpts(size_t bytesEach, size_t mostBytes) const;
};

} // namespace ws
