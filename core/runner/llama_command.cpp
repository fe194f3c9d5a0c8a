#include "core/runner/llama_command.h"

#include "core/base/hints.h"

#include <QFileInfo>
#include <QStandardPaths>

#include <bit>

namespace ws {
namespace {

constexpr QByteArrayView endOfText = "[end of text]";

/// The first of `names` that is a program in `folders`. No folders means PATH.
QString firstProgram(const QStringList& names, const QStringList& folders) {
    for (const QString& name : names) {
        if (QString program = QStandardPaths::findExecutable(name, folders); !program.isEmpty())
            return program;
    }
    return {};
}

/// Takes the right one of llama.cpp's many programs, if it lies beside the one that was named. Newer releases have
/// llama-completion, or `llama completion`. Older ones have only llama-cli, which then does the same.
QString bestBeside(const QFileInfo& program) {
    const bool isOneOfMany = program.fileName().startsWith("llama-") && program.fileName() != "llama-completion";
    const QString folder = QFileInfo(program.canonicalFilePath()).absolutePath();
    const QString better = isOneOfMany && program.suffix().isEmpty()
                               ? firstProgram({"llama-completion", "llama", "llama-cli"}, {folder})
                               : QString();
    return better.isEmpty() ? program.absoluteFilePath() : better;
}

/// A read, or a token, can end inside a character.
void dropUnfinishedCharacter(QByteArray& bytes) {
    for (int back = 1; back <= 3 && back <= bytes.size(); ++back) {
        const int length = std::countl_one(static_cast<uint8_t>(bytes[bytes.size() - back]));
        if (length == 1)
            continue;
        if (length > back)
            bytes.chop(back);
        return;
    }
}

/// Where a release or a build keeps its programs. None means PATH.
QStringList foldersOf(const QString& chosen) {
    return chosen.isEmpty() ? QStringList() : QStringList{chosen, chosen + "/bin", chosen + "/build/bin"};
}

QString toolName(LlamaTool tool) {
    return tool == LlamaTool::Perplexity ? "perplexity" : "imatrix";
}

} // namespace

QString findLlama(const QString& chosen) {
    const QFileInfo place(chosen);
    if (!chosen.isEmpty() && !place.isDir()) {
        if (!place.isExecutable())
            fail(place.exists() ? "%1 is not a program." : "%1 does not exist.", chosen);
        return bestBeside(place);
    }
    // Other projects have a program named llama too, so that name comes last.
    const QString found = firstProgram({"llama-completion", "llama-cli", "llama"}, foldersOf(chosen));
    if (found.isEmpty() && chosen.isEmpty())
        fail("None of llama, llama-completion and llama-cli is on your PATH.");
    if (found.isEmpty())
        fail("None of llama, llama-completion and llama-cli is in %1.", chosen);
    return bestBeside(QFileInfo(found));
}

QString findLlamaTool(const QString& chosen, LlamaTool tool) {
    const QFileInfo place(chosen);
    const bool isProgram = !chosen.isEmpty() && !place.isDir();
    if (isProgram && !place.isExecutable())
        fail(place.exists() ? "%1 is not a program. %2" : "%1 does not exist. %2", chosen, howToGetLlama());
    if (isProgram && place.fileName().contains(toolName(tool)))
        return place.absoluteFilePath();
    const QString name = "llama-" + toolName(tool);
    const QStringList folders = isProgram
                                    ? QStringList{place.absolutePath(), QFileInfo(place.canonicalFilePath()).path()}
                                    : foldersOf(place.isDir() ? place.absoluteFilePath() : chosen);
    // The unified program has no command that makes an importance matrix.
    const QString found =
        firstProgram(tool == LlamaTool::Perplexity ? QStringList{name, "llama"} : QStringList{name}, folders);
    if (found.isEmpty())
        fail("This needs llama.cpp, and %1 is not %2. %3", name,
             chosen.isEmpty() ? msg("on your PATH") : msg("in %1", folders.front()), howToGetLlama());
    return found;
}

QString howToGetLlama() {
    return msg("Get llama.cpp with “brew install llama.cpp” or “conda install -c conda-forge llama.cpp”, or from "
               "github.com/ggml-org/llama.cpp/releases. If you have it, say where%1.",
               hint(Hint::ChooseLlama));
}

QStringList readingArguments(const QString& program, LlamaTool tool, const QString& modelPath, const QString& textPath,
                             uint32_t context) {
    // A larger batch keeps more predictions in memory, and shows its progress more rarely.
    const QString batch = QString::number(std::max(context, 512U));
    const QStringList arguments{"-m", modelPath, "-f", textPath, "-c", QString::number(context), "-b", batch};
    return fileNameOf(program) == "llama" ? QStringList{toolName(tool)} + arguments : arguments;
}

QProcessEnvironment readingEnvironment() {
    static const QRegularExpression setting("^LLAMA_(ARG|LOG)_");
    static const QRegularExpression placement(
        "^LLAMA_ARG_(NO_)?(N_GPU_LAYERS|DEVICE|SPLIT_MODE|TENSOR_SPLIT|MAIN_GPU|RPC|(N_)?CPU_MOE|OVERRIDE_TENSOR|FIT.*|"
        "THREADS|NUMA|MMAP|MLOCK|DIO|HOST|REPACK|KV_OFFLOAD|FLASH_ATTN|UBATCH)$");
    QProcessEnvironment environment = QProcessEnvironment::systemEnvironment();
    for (const QString& name : environment.keys()) {
        if (name.contains(setting) && !name.contains(placement))
            environment.remove(name);
    }
    return environment;
}

std::optional<double> printedPerplexity(const QByteArray& output, uint32_t chunks) {
    const QRegularExpression figure(QString(R"(\[%1\](\d+\.\d+),)").arg(chunks));
    const QRegularExpressionMatch match = figure.match(QString::fromLatin1(output));
    return match.hasMatch() ? std::optional(match.captured(1).toDouble()) : std::nullopt;
}

QStringList llamaArguments(const QString& program, const QString& modelPath, const TrialRequest& request) {
    // By default llama.cpp allocates all the context that the model was trained on. A token is at least a byte.
    constexpr qsizetype roomForTemplate = 2048;
    const qsizetype context = request.prompt.toUtf8().size() + request.tokens + roomForTemplate;
    QStringList arguments{"-m", modelPath, "-p", request.prompt, "--no-escape", "--no-display-prompt", "--simple-io"};
    if (fileNameOf(program) == "llama")
        arguments.prepend("completion");
    arguments << "--seed" << QString::number(request.seed) << "--temp" << QString::number(request.temperature);
    arguments << "-n" << QString::number(request.tokens) << "-c" << QString::number(context);
    return arguments + (request.isChat ? QStringList{"-cnv", "--single-turn", "--jinja"} : QStringList{"-no-cnv"});
}

void verifyCompletes(const ProgramOutput& written) {
    constexpr qsizetype mostOutput = 128 << 10;
    // The llama-cli of newer releases only chats. Some start their console and never end, and later ones refuse -cnv.
    const QByteArray start = written.output.left(200).trimmed();
    const bool isConsole =
        start.startsWith("--no-conversation is not supported") || start.startsWith("Loading model...");
    if (isConsole || written.log.contains("invalid argument: -no-cnv") ||
        written.log.contains("invalid argument: -cnv"))
        fail("This llama-cli can only chat. Choose llama-completion or llama, from the same release.");
    if (written.output.size() > mostOutput)
        fail("The program wrote far more than was asked for. Is it llama-completion?");
}

QString generatedText(QByteArray output) {
    if (reachedEndOfText(output))
        output.truncate(output.lastIndexOf(endOfText));
    output = output.trimmed();
    dropUnfinishedCharacter(output);
    return displayLines(output.toStdString());
}

bool reachedEndOfText(const QByteArray& output) {
    return output.trimmed().endsWith(endOfText);
}

} // namespace ws
