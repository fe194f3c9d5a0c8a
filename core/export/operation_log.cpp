#include "core/export/operation_log.h"

#include "core/base/json_writer.h"

#include <QDateTime>
#include <QDir>

#include <set>

namespace ws {
namespace {

/// A crash or a full disk can cut a line short, and the next one must not be lost with it.
bool endsInsideALine(const QString& path) {
    QFile log(path);
    return log.open(QIODevice::ReadOnly) && log.size() > 0 && log.seek(log.size() - 1) && log.read(1) != "\n";
}

} // namespace

QString operationLogPath() {
    return dataFolder() + "/operations.jsonl";
}

void logOperation(const ExportPlan& plan, const Result<void>& outcome) {
    constexpr qsizetype mostNames = 1000;
    const auto isChanged = [](const TensorPtr& tensor) { return !tensor->change.isEmpty(); };
    const bool hasChanges = std::ranges::any_of(plan.model.tensors, isChanged);
    constexpr qsizetype mostChanges = 8;
    QStringList names;
    QStringList changes;
    std::set<QString> types;
    uint64_t count = 0;
    for (const TensorPtr& tensor : plan.model.tensors) {
        if (hasChanges && !isChanged(tensor))
            continue;
        ++count;
        types.insert(displayText(tensor->data.type->name));
        if (hasChanges && changes.size() < mostChanges && !changes.contains(tensor->change))
            changes << tensor->change;
        if (names.size() < mostNames)
            names << displayText(tensor->name);
    }

    JsonWriter json;
    json.beginObject().key("version").count(1).key("time").string(
        QDateTime::currentDateTimeUtc().toString(Qt::ISODate));
    json.key("operation").string(plan.model.pendingOperation).key("target").string(plan.model.path);
    json.key("format")
        .string(formatName(plan.model.format))
        .key("tensors")
        .strings(names)
        .key("tensor_count")
        .count(count);
    json.key("types")
        .strings({types.begin(), types.end()})
        .key("changes")
        .strings(changes)
        .key("output")
        .string(plan.path)
        .key("status");
    if (outcome)
        json.string("done");
    else if (outcome.error().kind() == Error::Kind::Cancelled)
        json.string("cancelled");
    else
        json.string("failed").key("error").string(outcome.error().message());

    const std::string line = (endsInsideALine(operationLogPath()) ? "\n" : "") + json.endObject().text() + '\n';
    // One unbuffered append, so that the lines of two running copies do not mix.
    QFile log(operationLogPath());
    if (QDir().mkpath(dataFolder()) && log.open(QIODevice::Append | QIODevice::Unbuffered))
        log.write(QByteArray::fromStdString(line));
}

} // namespace ws
