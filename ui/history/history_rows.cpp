#include "ui/history/history_rows.h"

#include "ui/style/plain_text.h"
#include "ui/widgets/data_table.h"
#include "ui/widgets/message_list.h"

namespace ws {
namespace {

enum Column : uint8_t { Time, Operation, Target, Output, Types, Tensors, Status };

QString timeOf(const LoggedOperation& entry) {
    return entry.time.toLocalTime().toString("yyyy-MM-dd hh:mm");
}

QString capitalised(const QString& word) {
    return word.left(1).toUpper() + word.mid(1);
}

QString shortText(const LoggedOperation& entry, int column) {
    switch (column) {
    case Time:
        return timeOf(entry);
    case Operation:
        return capitalised(entry.operation);
    case Target:
        return fileNameOf(entry.target);
    case Output:
        return fileNameOf(entry.output);
    case Types:
        return entry.types.count(',') < 2 ? entry.types : msg("%1 types", entry.types.count(',') + 1);
    case Tensors:
        return formatCount(entry.tensorCount);
    default:
        return capitalised(entry.status);
    }
}

QString fullText(const LoggedOperation& entry, int column) {
    switch (column) {
    case Time:
        return entry.time.toString(Qt::ISODate);
    case Target:
        return entry.target;
    case Output:
        return entry.output;
    case Types:
        return entry.types;
    case Tensors:
        return QString::number(entry.tensorCount);
    case Status:
        return entry.error.isEmpty() ? entry.status : entry.status + ": " + entry.error;
    default:
        return shortText(entry, column);
    }
}

Message::Kind kindOf(const LoggedOperation& entry) {
    if (entry.isDone())
        return Message::Kind::Success;
    return entry.status == u"failed" ? Message::Kind::Error : Message::Kind::Note;
}

bool holds(const LoggedOperation& entry, const QString& word) {
    const auto isIn = [&](const QString* field) { return field->contains(word, Qt::CaseInsensitive); };
    const std::array fields{&entry.operation, &entry.target,  &entry.output, &entry.types,
                            &entry.tensors,   &entry.changes, &entry.status, &entry.error};
    // Working out a local time is slow, so it is done only for a word that could be one.
    return std::ranges::any_of(fields, isIn) || (word.front().isDigit() && timeOf(entry).contains(word));
}

} // namespace

HistoryRows HistoryRows::of(std::shared_ptr<const OperationLog> log, const QString& filter, const Job& job) {
    const QStringList words = filter.split(' ', Qt::SkipEmptyParts);
    HistoryRows rows{.log = std::move(log)};
    for (const LoggedOperation& entry : rows.log->operations) {
        job.throwIfStopped();
        if (std::ranges::all_of(words, [&](const QString& word) { return holds(entry, word); }))
            rows.shown.push_back(&entry);
    }
    return rows;
}

std::vector<RowsModel::Column> HistoryRows::columns() {
    return {{msg("Time")},   {msg("Operation")}, {msg("Model")},
            {msg("Output")}, {msg("Types")},     {msg("Tensors"), Qt::AlignRight},
            {msg("Status")}};
}

QVariant HistoryRows::cell(size_t row, int column, int role) const {
    const LoggedOperation& entry = *shown[row];
    const Type onlyType = column == Types ? findType(entry.types.toStdString()) : nullptr;
    switch (role) {
    case TypeRole:
        return QVariant::fromValue(onlyType);
    case Qt::DisplayRole:
        return onlyType ? QString() : displayText(shortText(entry, column).toStdString());
    case ExportRole:
        return displayText(fullText(entry, column).toStdString());
    case Qt::ToolTipRole:
        return plainToolTip(column == Tensors ? entry.tensors : displayText(fullText(entry, column).toStdString()));
    case Qt::DecorationRole:
        return column == Status ? iconOf(kindOf(entry)) : QVariant();
    default:
        return {};
    }
}

QString HistoryRows::summary() const {
    const QString all = counted(log->operations.size(), "%1 export", "%1 exports");
    QStringList parts{shown.size() == log->operations.size() ? all : msg("%1 of %2", shown.size(), all)};
    if (log->damagedLines > 0)
        parts << counted(log->damagedLines, "%1 damaged line left out", "%1 damaged lines left out");
    if (log->laterLines > 0)
        parts << counted(log->laterLines, "%1 line needs a newer Weightsmith", "%1 lines need a newer Weightsmith");
    return parts.join(" · ");
}

} // namespace ws
