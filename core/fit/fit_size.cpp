#include "core/fit/fit_size.h"

#include "core/base/error.h"
#include "core/edit/encode/output_type.h"
#include "core/edit/tensors/shards.h"

namespace ws {

FitSize FitSize::parse(const QString& text) {
    static const QRegularExpression bits(R"(^\s*(\d+\.?\d*|\.\d+)\s*bpw\s*$)",
                                         QRegularExpression::CaseInsensitiveOption);
    constexpr double mostBits = 1024;
    if (const double asked = bits.match(text).captured(1).toDouble(); asked > 0 && asked <= mostBits)
        return {.bitsPerWeight = asked};
    const Result<uint64_t> bytes = attempt([&] { return parseSize(text); });
    if (!bytes)
        fail("\"%1\" is not a size. Write one such as 90MB, 4.5GiB or 4.2bpw.", text);
    return {*bytes};
}

uint64_t FitSize::bytesFor(uint64_t parameters) const {
    return bitsPerWeight > 0 ? static_cast<uint64_t>(bitsPerWeight * static_cast<double>(parameters) / 8) : bytes;
}

QString FitSize::text() const {
    static const QRegularExpression zerosAndSpace(R"((\.0+|(?<=\.\d)0)? )");
    if (bitsPerWeight == 0 && bytes < 1000)
        return msg("%1 bytes", bytes);
    return bitsPerWeight > 0 ? QString::number(bitsPerWeight) + "bpw" : formatDecimalBytes(bytes).remove(zerosAndSpace);
}

std::vector<Type> possibleFitTypes() {
    std::vector<Type> types = writableTypes(Format::Gguf);
    // NVFP4 needs tensors beside it, and llama.cpp aborts on it in some places.
    std::erase_if(types,
                  [](Type type) { return type->isForActivations() || type == types::nvfp4 || type == types::f64; });
    return types;
}

std::vector<Type> usualFitTypes() {
    std::vector<Type> types = possibleFitTypes();
    // These are for weights that were trained for them, and not every backend of llama.cpp has them.
    std::erase_if(types, [](Type type) { return hasWord("MXFP4 TQ2_0 TQ1_0 Q1_0", type->name); });
    return types;
}

Type parseFitType(std::string_view name) {
    QStringList names;
    for (const Type type : possibleFitTypes()) {
        if (type == findType(name))
            return type;
        names << displayText(type->name);
    }
    fail("\"%1\" is not a type that a fit can choose. Those are %2.", name, names.join(", "));
}

} // namespace ws
