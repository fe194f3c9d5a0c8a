#include "core/formats/npy/npy.h"

#include "core/base/limits.h"
#include "core/formats/checks.h"
#include "core/formats/shard_names.h"
#include "core/model/reorder.h"

#include <QRegularExpression>

namespace ws::npy {
namespace {

struct Header {
    QString dictionary;
    uint64_t dataStart = 0;
};

Header readHeader(const InputFile& file) {
    const std::string prefix = file.readUpTo(0, 12);
    if (prefix.size() < 12)
        fail("%1 is truncated inside its header. Download it again.", file.path());
    const auto version = static_cast<uint8_t>(prefix[6]);
    if (version < 1 || version > 3)
        fail("%1 is npy version %2. Weightsmith reads versions 1 to 3.", file.path(), version);
    const uint64_t start = version == 1 ? 10 : 12;
    const uint64_t length = version == 1 ? load<uint16_t>(&prefix[8]) : load<uint32_t>(&prefix[8]);
    if (length > limits::npyHeaderBytes)
        fail("%1 claims a header of %2 bytes, past the limit of %3.", file.path(), length, limits::npyHeaderBytes);
    if (start + length > file.size())
        fail("%1 is truncated inside its header: at least %2 bytes are missing.", file.path(),
             start + length - file.size());
    return {QString::fromStdString(file.readUpTo(start, length)), start + length};
}

/// The text that `valuePattern` captures after a key of the header's Python dictionary.
QString field(const InputFile& file, const Header& header, const QString& key, const QString& valuePattern) {
    const auto match = QRegularExpression(R"(['"])" + key + R"(['"]\s*:\s*)" + valuePattern).match(header.dictionary);
    if (!match.hasMatch())
        fail("%1 is damaged: its header has no valid '%2'.", file.path(), key);
    return match.captured(1);
}

Type typeOf(const InputFile& file, const QString& description) {
    const std::string code = QString(description).remove(QRegularExpression("^[<>|=]")).toStdString();
    if (const Type type = numpyType(code))
        return type;
    if (code.starts_with('O'))
        fail("%1 is a numpy object array, which is a pickle. Loading one can run code, so Weightsmith never does.",
             file.path());
    if (code.starts_with('V')) {
        fail("%1 holds opaque items ('%2'), which is how numpy saves bfloat16 and FP8 without saying which. Save it as "
             "float32 or as safetensors.",
             file.path(), description.toStdString());
    }
    fail("%1 holds items of the numpy type '%2', which no model format has.", file.path(), description.toStdString());
}

Shape shapeOf(const InputFile& file, const QString& tuple) {
    Shape shape;
    for (const QString& item : QString(tuple).remove('L').split(',')) {
        bool isNumber = true;
        if (!item.trimmed().isEmpty())
            shape.push_back(item.trimmed().toULongLong(&isNumber));
        if (!isNumber)
            fail("%1 is damaged: its shape is not valid.", file.path());
    }
    if (shape.size() > limits::rank)
        fail("%1 claims %2 dimensions, past the limit of %3.", file.path(), shape.size(), limits::rank);
    return shape;
}

} // namespace

Model read(const FilePtr& file) {
    const Header header = readHeader(*file);
    if (field(*file, header, "descr", "(.)") == "[")
        fail("%1 is a numpy record array, with named fields. Save one field as a plain array.", file->path());
    const QString description = field(*file, header, "descr", R"(['"]([^'"]*)['"])");
    const Type type = typeOf(*file, description);
    const Shape shape = shapeOf(*file, field(*file, header, "shape", R"(\(([\d\s,L]*)\))"));
    const auto bytes = attempt([&] { return storedBytes(type, elementCount(shape)); });
    if (!bytes)
        fail("%1 is damaged: %2", file->path(), bytes.error().message());

    Model model{.format = Format::Npy, .name = modelNameOf(file->name())};
    model.shards.front().name = file->name();
    model.bigEndian = description.startsWith('>');
    Tensor tensor{.name = model.name.toStdString(),
                  .data = inFile(shape, type, *bytes, {file, header.dataStart}),
                  .dataOrder = header.dataStart};
    if (model.bigEndian)
        tensor.data = byteSwapped(tensor.data);
    if (field(*file, header, "fortran_order", "(True|False)") == "True")
        tensor.data = fromColumnMajor(tensor.data);
    addFileTensors(model, file, {tensor});
    return model;
}

FileImage layOut(const Tensor& tensor) {
    const TensorData& data = tensor.data;
    std::string dictionary = std::string("{'descr': '") + (data.type->blockBytes == 1 ? '|' : '<') +
                             std::string(data.type->numpyCode) + "', 'fortran_order': False, 'shape': (";
    for (size_t axis = 0; axis < data.shape.size(); ++axis)
        dictionary += (axis > 0 ? ", " : "") + std::to_string(data.shape[axis]);
    dictionary += data.shape.size() == 1 ? ",), }" : "), }";

    constexpr size_t prefixBytes = 10;
    dictionary.resize(roundUp(prefixBytes + dictionary.size() + 1, 64) - prefixBytes - 1, ' ');
    dictionary += '\n';
    std::string header("\x93NUMPY\x01\x00", 8);
    appendNumber(header, static_cast<uint16_t>(dictionary.size()));
    FileImage image = FileImage::ofText(header + dictionary);
    image.append(tensor.name, data);
    return image;
}

} // namespace ws::npy
