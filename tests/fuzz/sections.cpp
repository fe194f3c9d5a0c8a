#include "tests/fuzz/sections.h"

#include "core/codec/type.h"

#include <sstream>

namespace ws::fuzz {
namespace {

constexpr std::string_view sectionMark = "\n==> ";
constexpr char listingMark = '@';
constexpr char headerMark = '#';
constexpr size_t mostSections = 16;
constexpr uint64_t mostListedValues = 1 << 14;

/// Removes and returns what comes before `mark`, or all of `text`.
std::string_view takeUntil(std::string_view& text, std::string_view mark) {
    const std::string_view taken = text.substr(0, text.find(mark));
    text.remove_prefix(std::min(taken.size() + mark.size(), text.size()));
    return taken;
}

test::RawTensors listedTensors(std::string_view lines, std::string_view data) {
    test::RawTensors tensors;
    while (!lines.empty()) {
        std::istringstream line{std::string(takeUntil(lines, "\n"))};
        test::RawTensor tensor;
        line >> tensor.name >> tensor.type;
        uint64_t values = 1;
        for (uint64_t dimension = 0; line >> dimension; values *= dimension)
            tensor.shape.push_back(dimension);
        const Type type = findType(tensor.type);
        if (!type || values > mostListedValues)
            continue;
        const size_t size = values / type->blockSize * type->blockBytes;
        tensor.bytes = data.substr(0, size);
        data.remove_prefix(tensor.bytes.size());
        tensor.bytes.resize(size);
        tensors.push_back(std::move(tensor));
    }
    return tensors;
}

} // namespace

std::string section(const std::string& name, const std::string& contents) {
    return name + '\n' + contents + std::string(sectionMark);
}

Files splitSections(std::string_view input) {
    Files files;
    while (!input.empty() && files.size() < mostSections) {
        std::string_view part = takeUntil(input, sectionMark);
        const QString name = QString::fromStdString(std::string(takeUntil(part, "\n")));
        // No disk has a name with a NUL.
        if (!name.isEmpty() && !name.contains(QChar(0)))
            files.emplace(name, expanded(part));
    }
    return files;
}

std::string listing(const test::RawTensors& tensors) {
    std::string lines(1, listingMark);
    std::string data(1, '\0');
    for (const test::RawTensor& tensor : tensors) {
        lines += tensor.name + ' ' + tensor.type;
        for (const uint64_t dimension : tensor.shape)
            lines += ' ' + std::to_string(dimension);
        lines += '\n';
        data += tensor.bytes;
    }
    return lines + data;
}

test::RawTensors withoutValues(test::RawTensors tensors) {
    for (test::RawTensor& tensor : tensors)
        tensor.bytes.clear();
    return tensors;
}

std::string withoutLength(const std::string& file) {
    const auto length = load<uint64_t>(file.data());
    return headerMark + file.substr(sizeof length).insert(length, 1, '\0');
}

std::string expanded(std::string_view contents) {
    if (!contents.starts_with(listingMark) && !contents.starts_with(headerMark))
        return std::string(contents);
    std::string_view data = contents.substr(1);
    const std::string_view text = takeUntil(data, {"\0", 1});
    return contents.starts_with(listingMark) ? test::safetensorsBytes(listedTensors(text, data))
                                             : test::safetensorsWithHeader(std::string(text), std::string(data));
}

} // namespace ws::fuzz
