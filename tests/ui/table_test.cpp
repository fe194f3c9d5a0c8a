#include "tests/driver/window_driver.h"
#include "tests/support/checks.h"
#include "ui/widgets/rows_model.h"

#include <QClipboard>

using namespace ws;
using namespace ws::test;

namespace {

/// More rows than can be copied in one moment, all selected.
struct LongTable {
    static constexpr int rows = 100'000;

    LongTable() {
        model.cell = [](size_t row, int column, int role) {
            return role == Qt::DisplayRole ? QVariant(QString::number(row * (column + 1))) : QVariant();
        };
        model.refresh(rows);
        table.setModel(&model);
        table.selectAll();
        QApplication::clipboard()->clear();
    }

    RowsModel model{{{"Once"}, {"Twice"}}, nullptr};
    DataTable table{"Numbers"};
};

} // namespace

class TableTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aLongTableIsCopiedWholeBetweenEvents() {
        const LongTable numbers;
        numbers.table.actions().front()->trigger();
        QCOMPARE(QApplication::clipboard()->text(), "");
        QVERIFY(waitUntil([] { return !QApplication::clipboard()->text().isEmpty(); }));
        const QStringList lines = QApplication::clipboard()->text().split('\n');
        QCOMPARE(lines.size(), LongTable::rows);
        QCOMPARE(lines[1234], "1234\t2468");
        QCOMPARE(lines.back(), "99999\t199998");
    }

    void aCopyOfRowsThatChangeIsRefused() {
        LongTable numbers;
        numbers.table.actions().front()->trigger();
        numbers.model.refresh(3);
        QCoreApplication::processEvents();
        VERIFY_SAYS(numbers.table.findChild<QMessageBox*>()->text(), "The table changed");
        QCOMPARE(QApplication::clipboard()->text(), "");
    }

    void aGroupStandsForItsRows() {
        QStandardItemModel tree;
        auto* group = new QStandardItem("group");
        group->appendRows({new QStandardItem("a"), new QStandardItem("b")});
        tree.appendColumn({new QStandardItem("first"), group, new QStandardItem("last")});
        tree.setHorizontalHeaderLabels({"Name"});
        QCOMPARE(TableText::csvOf(tree).finish(), "Name\r\nfirst\r\na\r\nb\r\nlast\r\n");
    }
};

WEIGHTSMITH_TEST(TableTest)
#include "table_test.moc"
