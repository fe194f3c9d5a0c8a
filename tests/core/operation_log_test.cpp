#include "core/export/logged_operations.h"
#include "core/export/operation_log.h"
#include "tests/support/checks.h"

#include <QTimeZone>

using namespace ws;
using namespace ws::test;

class OperationLogTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aBadLineHidesNothingElse() {
        const Sandbox box;
        QVERIFY(readOperationLog(box.path("none")).operations.empty());
        VERIFY_SAYS(errorOf([&] { readOperationLog(box.path()); }), "Cannot read");

        const QStringList lines{
            "{'version':1,'output':'/a','status':'done'}",
            "{'version':1,'outp",
            "[1]",
            "",
            "{'version':2,'output':{'path':'/b'}}",
            "{'version':1,'output':'/a','status':'done'," + QString(200000, ' ') +
                "'tensors':['x','y'],'tensor_count':1500}",
            "{'version':1,'output':'/a','status':'failed','error':'Full','time':'2026-01-02T03:04:05Z'}"};
        const OperationLog log = readOperationLog(box.write("log", lines.join('\n').replace("'", "\"").toStdString()));
        QCOMPARE(log.damagedLines, 2);
        QCOMPARE(log.laterLines, 1);
        QCOMPARE(log.operations.size(), 3);
        QCOMPARE(log.operations[0].error, "Full");
        QCOMPARE(log.operations[0].time, QDateTime({2026, 1, 2}, {3, 4, 5}, QTimeZone::utc()));
        QCOMPARE(log.operations[1].tensors, "x, y and 1,498 more");
        // An export that failed has replaced nothing.
        QVERIFY(!log.operations[1].isReplaced && log.operations[2].isReplaced);
    }

    void anExportAfterATornLineIsReadBack() {
        const Sandbox box;
        QFile file(operationLogPath());
        QVERIFY(QDir().mkpath(dataFolder()) && file.open(QIODevice::WriteOnly));
        file.write("{");
        file.close();
        exported(opened(box.gguf("in.gguf", {ramp("x", {4})})), box.path("é.gguf"));

        const OperationLog log = readOperationLog(operationLogPath());
        QCOMPARE(log.operations.size(), 1);
        const LoggedOperation& entry = log.operations.front();
        QCOMPARE((QStringList{entry.operation, entry.target, entry.output, entry.types, entry.tensors, entry.status}),
                 (QStringList{"export", box.path("in.gguf"), box.path("é.gguf"), "F32", "x", "done"}));
        QVERIFY(entry.time.isValid() && file.remove());
    }
};

WEIGHTSMITH_TEST(OperationLogTest)
#include "operation_log_test.moc"
