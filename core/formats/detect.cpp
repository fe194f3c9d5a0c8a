#include "core/formats/detect.h"

#include "core/base/limits.h"

#include <QRegularExpression>

#include <array>

namespace ws {
namespace {

using namespace std::string_view_literals;

constexpr uint64_t headBytes = 1024;

struct Impostor {
    std::string_view magic;
    const char* text;
};

constexpr auto pickle = "%1 is a PyTorch or Python pickle. Loading one can run code, so Weightsmith never does. "
                        "Convert it to safetensors first.";
constexpr auto oldGgml = "%1 is in the old GGML format, which came before GGUF. Download a GGUF version of the model.";

constexpr std::array<Impostor, 14> impostors{{
    {"PK\x03\x04", "%1 is a zip archive, as PyTorch checkpoints (.pt, .bin) and .npz files are. Unpack it, or convert "
                   "it to safetensors."},
    {"PK\x05\x06", "%1 is an empty zip archive, not a model."},
    {"\x80\x02", pickle},
    {"\x80\x03", pickle},
    {"\x80\x04", pickle},
    {"\x80\x05", pickle},
    {"lmgg", oldGgml},
    {"fmgg", oldGgml},
    {"tjgg", oldGgml},
    {"algg", oldGgml},
    {"\x1F\x8B", "%1 is a gzip archive. Unpack it first."},
    {"\x89HDF", "%1 is an HDF5 file, such as Keras writes. Convert it to safetensors first."},
    {"\x89PNG", "%1 is a PNG image, not a model."},
    {"\0\0\0\0\0\0\0\0"sv, "%1 starts with zeros, so its download or export never finished. Fetch or write it again."},
}};

std::string_view trimmedStart(std::string_view text) {
    if (text.starts_with("\xEF\xBB\xBF"))
        text.remove_prefix(3);
    return text.substr(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
}

// A length, then JSON. The top byte of any length is zero, which no text has. An unfinished export has no length.
bool looksLikeSafetensors(std::string_view head) {
    return head.size() > 8 && head[7] == '\0' && load<uint64_t>(head.data()) > 0 &&
           trimmedStart(head.substr(8)).starts_with('{');
}

bool looksLikeWebPage(std::string_view head) {
    static const QRegularExpression markup(R"(^<(!doctype|html|head|body|\?xml|!--))",
                                           QRegularExpression::CaseInsensitiveOption);
    const std::string_view start = trimmedStart(head);
    return markup.match(QString::fromLatin1(start.data(), static_cast<qsizetype>(start.size()))).hasMatch();
}

void refuseLfsPointer(const InputFile& file) {
    if (const auto size = lfsPointerSize(file)) {
        failIncomplete(
            "%1 is a Git LFS pointer, not the real file of %2 (%3 bytes). Run `git lfs pull` in its repository.",
            file.path(), formatBytes(*size), *size);
    }
}

} // namespace

// An entry count, then the length and name of the first tensor.
bool isOldImportanceMatrix(const InputFile& file) {
    const std::string head = file.readUpTo(0, headBytes);
    if (head.size() < 8)
        return false;
    const auto nameLength = load<uint32_t>(&head[4]);
    return nameLength <= head.size() - 8 && head.substr(8, nameLength).ends_with(".weight");
}

std::optional<uint64_t> lfsPointerSize(const InputFile& file) {
    if (file.size() > headBytes)
        return std::nullopt;
    static const QRegularExpression pointer(R"(^version https://git-lfs\S+\s.*\bsize (\d+))",
                                            QRegularExpression::DotMatchesEverythingOption);
    const auto match = pointer.match(QString::fromStdString(file.readUpTo(0, headBytes)));
    return match.hasMatch() ? std::optional<uint64_t>(match.captured(1).toULongLong()) : std::nullopt;
}

Format detectFormat(const InputFile& file) {
    const std::string head = file.readUpTo(0, headBytes);
    if (head.starts_with("GGUF"))
        return Format::Gguf;
    if (head.starts_with("\x93NUMPY"))
        return Format::Npy;
    if (looksLikeSafetensors(head))
        return Format::Safetensors;

    if (head.empty())
        failIncomplete("%1 is empty (0 bytes). If it was a download, fetch it again.", file.path());
    refuseLfsPointer(file);
    if (isOldImportanceMatrix(file))
        fail("%1 is an importance matrix in llama.cpp's old format, not a model. Choose it when you quantize one.",
             file.path());
    for (const Impostor& impostor : impostors) {
        if (head.starts_with(impostor.magic))
            fail(impostor.text, file.path());
    }
    if (looksLikeWebPage(head))
        fail("%1 is a web page (HTML), not a model. Download the file itself, not the page that shows it.",
             file.path());
    if (trimmedStart(head).starts_with('{'))
        fail("%1 is a JSON file, such as a config, and holds no tensors. Open the weights or their folder.",
             file.path());
    fail("%1 is not a GGUF, safetensors or npy file. It starts with \"%2\".", file.path(), head.substr(0, 16));
}

FilePtr openAs(const Folder& folder, const QString& name, Format format) {
    FilePtr file = folder.open(name);
    if (const Format found = detectFormat(*file); found != format)
        fail("%1 is a %2 file where a %3 shard was expected.", file->path(), formatTitle(found), formatTitle(format));
    return file;
}

void failSeveral(const Folder& folder, const QStringList& names) {
    QStringList paths;
    for (const QString& name : names)
        paths << folder.pathOf(name);
    throw Error(msg("%1 holds several models: %2. Open one of them.", folder.path(), formatList(names, 30)))
        .withCandidates(paths);
}

JsonPtr readJsonFile(const InputFile& file) {
    refuseLfsPointer(file);
    if (file.size() > limits::jsonBytes)
        fail("%1 is longer than the limit of %2 bytes for JSON.", file.path(), limits::jsonBytes);
    const auto document = attempt([&] { return JsonDocument::parse(file.readUpTo(0, file.size())); });
    if (!document)
        fail("Cannot read %1: %2.", file.path(), document.error().message());
    return *document;
}

JsonPtr readJsonFile(const Companion& companion) {
    return companion.edited ? companion.edited : readJsonFile(*companion.file);
}

} // namespace ws
