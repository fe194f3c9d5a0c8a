#pragma once

#include "core/base/job.h"

#include <QDateTime>

/// Reads back what operation_log.h writes.
namespace ws {

struct LoggedOperation {
    uint64_t line = 0; ///< from 1; it stays the same as the log grows
    QDateTime time;
    QString operation;
    QString target;
    QString output;
    QString types;   ///< "F32, Q8_0"
    QString tensors; ///< the first few names, and how many more there were
    uint64_t tensorCount = 0;
    QString changes; ///< "fused with noir.gguf at 35%"
    QString status;
    QString error;
    bool isReplaced = false; ///< a later export has written to the same path

    bool isDone() const { return status == u"done"; }
};

struct OperationLog {
    std::vector<LoggedOperation> operations; ///< newest first
    uint64_t damagedLines = 0;
    uint64_t laterLines = 0; ///< of a version that this one does not know
};

/// A log that does not exist is empty. Throws if it exists and cannot be read.
OperationLog readOperationLog(const QString& path, const Job& job = {});

} // namespace ws
