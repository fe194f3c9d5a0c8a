#include "core/export/logged_operations.h"

#include "core/base/json.h"

#include <QFile>
#include <QSet>

#include <ranges>
#include <span>

namespace ws {
namespace {

constexpr qint64 longestLine = 16 << 20;
constexpr size_t mostNames = 8;

/// The first strings of an array that stands for `count` of them.
QString listOf(Json array, size_t most, uint64_t count = 0) {
    QStringList shown;
    for (const Json item : array.children() | std::views::take(most))
        shown << displayText(item.string());
    const auto listed = static_cast<uint64_t>(shown.size());
    return count > listed && listed > 0 ? msg("%1 and %2 more", shown.join(", "), count - listed) : shown.join(", ");
}

LoggedOperation operationOf(Json entry, uint64_t line) {
    const auto text = [entry](std::string_view key) { return QString::fromUtf8(QByteArrayView(entry[key].string())); };
    const uint64_t count = entry["tensor_count"].count().value_or(0);
    return {.line = line,
            .time = QDateTime::fromString(text("time"), Qt::ISODate),
            .operation = text("operation"),
            .target = text("target"),
            .output = text("output"),
            .types = listOf(entry["types"], 64),
            .tensors = listOf(entry["tensors"], mostNames, count),
            .tensorCount = count,
            .changes = listOf(entry["changes"], mostNames),
            .status = text("status"),
            .error = text("error")};
}

void addLine(OperationLog& log, const QByteArray& bytes, uint64_t line) {
    const Result<JsonPtr> json = attempt([&] { return JsonDocument::parse(bytes.toStdString()); });
    const Json entry = json ? (*json)->root() : Json();
    const uint64_t version = entry["version"].count().value_or(0);
    if (version > 1)
        ++log.laterLines;
    else if (version == 1 && entry["output"].isString() && entry["status"].isString())
        log.operations.push_back(operationOf(entry, line));
    else
        ++log.damagedLines;
}

/// The start of an overlong line. The rest is passed over, so that memory stays bounded.
QByteArray nextLine(QFile& file, std::span<char> buffer) {
    QByteArray line;
    for (qint64 size = 0; (size = file.readLine(buffer.data(), std::ssize(buffer))) > 0;) {
        if (line.size() < longestLine)
            line.append(buffer.data(), size);
        if (buffer[static_cast<size_t>(size - 1)] == '\n')
            break;
    }
    return line;
}

} // namespace

OperationLog readOperationLog(const QString& path, const Job& job) {
    OperationLog log;
    QFile file(path);
    if (!file.exists())
        return log;
    std::ignore = file.open(QIODevice::ReadOnly); // a failure stays in error()
    std::vector<char> buffer(1 << 16);
    for (uint64_t line = 1; file.error() == QFile::NoError && !file.atEnd(); ++line) {
        job.throwIfStopped();
        if (const QByteArray bytes = nextLine(file, buffer).trimmed(); !bytes.isEmpty())
            addLine(log, bytes, line);
    }
    if (file.error() != QFile::NoError)
        fail("Cannot read %1: %2", path, file.errorString());

    std::ranges::reverse(log.operations);
    QSet<QString> written;
    for (LoggedOperation& operation : log.operations | std::views::filter(&LoggedOperation::isDone)) {
        operation.isReplaced = written.contains(operation.output);
        written.insert(operation.output);
    }
    return log;
}

} // namespace ws
