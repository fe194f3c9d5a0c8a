#include "core/formats/gguf/file_type.h"

#include <array>

namespace ws::gguf {
namespace {

constexpr auto fileTypes = std::to_array<FileType>({
    {0, "F32", "F32"},          {1, "F16", "F16"},
    {2, "Q4_0", "Q4_0"},        {3, "Q4_1", "Q4_1"},
    {7, "Q8_0", "Q8_0"},        {8, "Q5_0", "Q5_0"},
    {9, "Q5_1", "Q5_1"},        {10, "Q2_K", "Q2_K"},
    {11, "Q3_K_S", "Q3_K"},     {12, "Q3_K_M", "Q3_K"},
    {13, "Q3_K_L", "Q3_K"},     {14, "Q4_K_S", "Q4_K"},
    {15, "Q4_K_M", "Q4_K"},     {16, "Q5_K_S", "Q5_K"},
    {17, "Q5_K_M", "Q5_K"},     {18, "Q6_K", "Q6_K"},
    {19, "IQ2_XXS", "IQ2_XXS"}, {20, "IQ2_XS", "IQ2_XS"},
    {21, "Q2_K_S", "Q2_K"},     {22, "IQ3_XS", "IQ3_S IQ3_XXS"},
    {23, "IQ3_XXS", "IQ3_XXS"}, {24, "IQ1_S", "IQ1_S"},
    {25, "IQ4_NL", "IQ4_NL"},   {26, "IQ3_S", "IQ3_S"},
    {27, "IQ3_M", "IQ3_S"},     {28, "IQ2_S", "IQ2_XS IQ2_S"},
    {29, "IQ2_M", "IQ2_S"},     {30, "IQ4_XS", "IQ4_XS"},
    {31, "IQ1_M", "IQ1_M"},     {32, "BF16", "BF16"},
    {36, "TQ1_0", "TQ1_0"},     {37, "TQ2_0", "TQ2_0"},
    {38, "MXFP4_MOE", "MXFP4"}, {39, "NVFP4", "NVFP4"},
    {40, "Q1_0", "Q1_0"},       {41, "Q2_0", "Q2_0"},
    {42, "F8_E4M3", "F8_E4M3"},
});

} // namespace

std::span<const FileType> allFileTypes() {
    return fileTypes;
}

const FileType* fileTypeOf(const Model& model) {
    constexpr uint64_t guessedFlag = 1024;
    const std::optional<uint64_t> id = model.metadata().count("general.file_type");
    const auto* found = id ? std::ranges::find(fileTypes, *id & ~guessedFlag, &FileType::id) : fileTypes.end();
    return found == fileTypes.end() ? nullptr : found;
}

void setFileType(Model& model, const FileType* label) {
    if (label)
        model.metadata().set("general.file_type", Value::ofNumber(ValueType::U32, label->id));
    else
        model.metadata().remove("general.file_type");
}

const FileType* fileTypeNamed(std::string_view name) {
    const auto* found = std::ranges::find(fileTypes, name, &FileType::name);
    return found == fileTypes.end() ? nullptr : found;
}

const FileType* fileTypeFor(Type type) {
    const auto* found = std::ranges::find(fileTypes, type->name, &FileType::mainTypes);
    return found == fileTypes.end() ? nullptr : found;
}

} // namespace ws::gguf
