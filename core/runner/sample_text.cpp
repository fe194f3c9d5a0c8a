#include "core/runner/sample_text.h"

#include "core/base/error.h"
#include "core/io/input_file.h"

#include <QFile>

#include <cmath>
#include <numbers>

namespace ws {
namespace {

SampleText builtInText(const QString& name) {
    QFile file(":/text/" + name + ".txt");
    if (!file.open(QFile::ReadOnly))
        fail("This build lacks its %1 text.", name);
    return {"weightsmith-" + name + ".txt", file.readAll().toStdString(), true};
}

SampleText textInFile(const QString& path) {
    constexpr uint64_t mostBytes = 256 << 20;
    const FilePtr file = InputFile::open(path);
    if (file->size() > mostBytes)
        fail("%1 is %2, past the limit of %3 for a text.", path, formatBytes(file->size()), formatBytes(mostBytes));
    SampleText text{file->name(), file->readUpTo(0, mostBytes)};
    if (text.bytes.empty())
        fail("The text %1 is empty.", path);
    if (!isUtf8(text.bytes) || text.bytes.contains('\0'))
        fail("%1 is not UTF-8 text. Save it as UTF-8.", path);
    return text;
}

/// The next space if one is near, and else the start of a character.
size_t breakFrom(std::string_view text, size_t position) {
    constexpr size_t longestWord = 24;
    position = std::min(position, text.size());
    if (const size_t space = text.substr(position, longestWord).find_first_of(" \n"); space != std::string_view::npos)
        return position + space;
    while (isInsideCharacter(text, position))
        ++position;
    return position;
}

} // namespace

SampleText SampleText::forCalibrating(const QString& path) {
    return path.isEmpty() ? builtInText("calibration") : textInFile(path);
}

SampleText SampleText::forMeasuring(const QString& path) {
    return path.isEmpty() ? builtInText("measuring") : textInFile(path);
}

SampleText SampleText::excerpts(size_t bytesEach, size_t mostBytes) const {
    const size_t count = (bytes.size() + bytesEach - 1) / bytesEach;
    // Steps of the golden ratio stay evenly spread however few of them are taken.
    auto stride = static_cast<size_t>(std::llround(static_cast<double>(count) / std::numbers::phi));
    while (std::gcd(stride, count) != 1)
        ++stride;
    SampleText spread{name, {}, isBuiltIn};
    for (size_t step = 0; step < count && spread.bytes.size() < mostBytes; ++step) {
        const size_t start = step * stride % count * bytesEach;
        const size_t begin = start == 0 ? 0 : breakFrom(bytes, start);
        spread.bytes += bytes.substr(begin, std::max(breakFrom(bytes, start + bytesEach), begin) - begin) + "\n\n";
    }
    return spread;
}

} // namespace ws
